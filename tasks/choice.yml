# Shared by the tasks that score the options of the direct questions.
custom_dataset: !function lacuna_eval.integrations.lm_eval_tasks.load_choices
test_split: test
output_type: multiple_choice
doc_to_text: context
doc_to_choice: options
doc_to_target: answer
target_delimiter: ""
metric_list:
  - metric: acc
    aggregation: mean
    higher_is_better: true
metadata:
  version: 1
