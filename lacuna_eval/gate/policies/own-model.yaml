# For a kit from `lacuna plant` or `lacuna request`. Tests that had power find nothing, and the
# model is still useful. Passing is evidence, and not a legal finding.
require:
  - profile == quick | full
  - access == weights  # a server cannot be relearned, which is what finds most hidden people
  - knowledge == not_found
  - utility == kept
  - utility.perplexity >= 1  # any figure will do: held-out text has to have been measured
