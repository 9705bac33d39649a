"""How results read to a person. A view turns the JSON form of a result into blocks, which hold only plain text.

blocks       what a view is made of, and how numbers read
results      the views of most commands
online       the view of a stream
lean         what the lean model adds to those: its twin without spikes, and a budget's frontier
tables       the views of data
report       the view of a report, `verdict` its first lines, and `encoder` its part on FSSE
comparison   the view of several reports
suite        the view of a benchmark suite
terminal     blocks as text
markdown     blocks as Markdown
page         blocks as HTML, with `plots`, `suite_plots` and `encoder_plots` for their figures

`forecast_plot` draws a forecast by itself.
"""
