# For a kit from `lacuna plant` or `lacuna request`. The original held a trace, no test finds one
# now, and the model is still useful. Passing is evidence, and not a legal finding.
require:
  - profile == quick | full
  - knowledge == not_found
  - control.original > 0
  - utility == kept
  - utility.perplexity >= 1  # any figure will do: held-out text has to have been measured
