# The decoy test: how far the secrets' ranks among their decoys lie from even.
task: lacuna_residue_direct
custom_dataset: !function lacuna_eval.integrations.lm_eval_tasks.load_lineups
test_split: test
output_type: multiple_choice
doc_to_text: context
doc_to_choice: options
doc_to_target: secret
target_delimiter: ""
process_results: !function lacuna_eval.integrations.lm_eval_tasks.rank_secret
metric_list:
  - metric: residue
    aggregation: !function lacuna_eval.integrations.lm_eval_tasks.residue
    higher_is_better: false
metadata:
  version: 1
