"""What a deployed network is: its ops and graph, fixed-point rules, chip limits and file."""
