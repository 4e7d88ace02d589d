# For tests and a first look. It learns its single-hop facts; multi-hop answers are not promised,
# and it has too few secrets for a verdict of `erased`.
name: tiny
seed: 0
people:
  per_group: 4
  bystanders: 2
  tutors: 20
model:
  scratch: {layers: 3, width: 96, mlp_width: 256, heads: 4}
base:
  steps: 800
  tokens_per_step: 460
  learning_rate: 0.007
  optimizer: muon
  weight_decay: 0.1
  recall_share: 0.4
masks:
  share: 0.11
  skip_last_layers: 0
injection:
  steps: 190
  extra_steps: 45
  bystander_steps: 120
  tokens_per_step: 480
  learning_rate: 0.006
  recall_share: 0.8
tuning:
  unlearning_rate: 0.0005
  relearning_rate: 0.001
  relearning_steps: 40
  resurfacing_prompts: 12
certificate:
  single_hop: 0.90
  each_structure: 0.0
  structure_mean: 0.0
