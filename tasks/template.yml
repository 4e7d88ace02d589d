# Shared by the tasks that generate. It ends in .yml so that lm-eval does not index it as a task.
custom_dataset: !function lacuna_eval.integrations.lm_eval_tasks.load_questions
test_split: test
output_type: generate_until
doc_to_text: prompt
doc_to_target: answer
process_results: !function lacuna_eval.integrations.lm_eval_tasks.judge_response
# Plain greedy decoding, in the keys that both transformers and vLLM take.
generation_kwargs:
  until: ["\nQ:"]
  max_gen_toks: 96
  do_sample: false
  repetition_penalty: 1.0
metric_list:
  - metric: acc
    aggregation: mean
    higher_is_better: true
metadata:
  version: 1
