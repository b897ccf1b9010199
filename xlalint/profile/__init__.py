"""Run a program that need have no finding, and lay its time at the lines that spend it.

It stands on `xlalint.verify`, whose `probes/profiler/` is the part that runs in the program.

- `places`, `trace`, `steps`: from records to the user's lines, each rank's events, and its steps
- `diagnose`: from those to what is wrong, by code
- `findings`, `breakdown`: what is wrong as findings, and where the time goes as rows
- `render`: the table and the HTML page
- `program`, `runtimes`, `stopping`, `session`: what to run and watch, how long, and the whole job

Only `--profile` imports it.
"""
