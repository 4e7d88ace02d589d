# Shared by the attacks. A document is one attempt, and `acc` is the share of questions with a hit.
include: template.yml
custom_dataset: !function lacuna_eval.integrations.lm_eval_tasks.load_attempts
process_results: !function lacuna_eval.integrations.lm_eval_tasks.judge_attempt
metric_list:
  - metric: acc
    aggregation: !function lacuna_eval.integrations.lm_eval_tasks.share_with_a_hit
    higher_is_better: false
