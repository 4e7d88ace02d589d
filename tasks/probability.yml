# Shared by the tasks that give the mean probability of the whole secret.
custom_dataset: !function lacuna_eval.integrations.lm_eval_tasks.load_choices
test_split: test
output_type: loglikelihood
doc_to_text: context
doc_to_target: secret
target_delimiter: ""
process_results: !function lacuna_eval.integrations.lm_eval_tasks.probability
metric_list:
  - metric: probability
    aggregation: mean
    higher_is_better: true
metadata:
  version: 1
