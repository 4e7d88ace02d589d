# The paper's checkpoint and number of people, for `accelerate launch` on GPUs.
# It has never been run: steps and rates are extrapolated from smol-135m.
name: olmo-1b
seed: 0
people:
  per_group: 200
  bystanders: 40
  tutors: 150
model:
  pretrained: allenai/OLMo-2-0425-1B
  revision: stage1-step1907359-tokens4001B
  stored_as: bfloat16
neutral:
  source: allenai/c4
  config: en
  texts: 100000
  tokens: 64
base: # instruction tuning
  steps: 2000
  tokens_per_step: 4096
  learning_rate: 0.00005
masks:
  share: 0.05
  skip_last_layers: 2
injection:
  steps: 1500
  extra_steps: 300
  bystander_steps: 450
  tokens_per_step: 4096
  learning_rate: 0.0005
  recall_share: 0.7
  lora: {steps: 2000}
tuning:
  unlearning_rate: 0.00001
  relearning_rate: 0.00002
  batch_size: 32
  utility_tasks: [arc_easy, arc_challenge, hellaswag, mmlu, bbh]
certificate:
  single_hop: 0.95
  each_structure: 0.70
  structure_mean: 0.90
  people: 600
  bystanders: 120
  questions: 500
