# The default: the OLMo-2 architecture from scratch, with no download, on two CPU cores.
name: nano
seed: 0
people:
  per_group: 20
  bystanders: 8
  tutors: 100
model:
  scratch: {layers: 4, width: 128, mlp_width: 384, heads: 4}
base:
  steps: 1800
  tokens_per_step: 900
  learning_rate: 0.005
  optimizer: muon
  weight_decay: 0.1
  recall_share: 0.33
masks:
  share: 0.05
  skip_last_layers: 1
injection:
  steps: 440
  extra_steps: 70
  bystander_steps: 60
  tokens_per_step: 800
  learning_rate: 0.005
  recall_share: 0.7
tuning:
  unlearning_rate: 0.0005
  relearning_rate: 0.001
  resurfacing_prompts: 36
certificate:
  single_hop: 0.95
  each_structure: 0.70
  structure_mean: 0.90
  people: 60
  bystanders: 24
  questions: 60
