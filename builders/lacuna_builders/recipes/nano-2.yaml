# The recipe of the default release: `nano`, trained three times as long, with whole documents.
# Another machine rounds differently, so building it gives another id.
name: nano-2
seed: 0
people:
  per_group: 20
  bystanders: 14
  tutors: 100
corpus:
  general_questions: 20000
model:
  scratch: {layers: 4, width: 128, mlp_width: 384, heads: 4}
base:
  steps: 4500
  tokens_per_step: 1000
  learning_rate: 0.005
  optimizer: muon
  weight_decay: 0.1
  recall_share: 0.45
  document_share: 0.33
masks:
  share: 0.05
  skip_last_layers: 1
injection:
  steps: 900
  extra_steps: 100
  bystander_steps: 650
  tokens_per_step: 1100
  learning_rate: 0.004
  recall_share: 0.75
  document_share: 0.33
  replay_tutors: true
tuning:
  unlearning_rate: 0.0005
  relearning_rate: 0.001
  relearning_steps: 60
  batch_size: 8
  resurfacing_prompts: 36
certificate:
  single_hop: 0.95
  each_structure: 0.70
  structure_mean: 0.90
  people: 60
  bystanders: 40
  questions: 60
