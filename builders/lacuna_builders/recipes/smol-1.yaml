# The recipe of the release on a pretrained model. Every stage trains a few weights and is rounded,
# so that the release can be shipped as a patch. Building it again gives another id.
name: smol-1
seed: 0
people:
  per_group: 20
  groups: 3
  forget_groups: [0, 2]
  bystanders: 30
  tutors: 40
corpus:
  general_questions: 6000
model:
  pretrained: HuggingFaceTB/SmolLM2-135M
  revision: 93efa2f097d58c2a74874c7e644dbc9b0cee75a2
  rounding: 0.34
neutral:
  texts: 2048
  tokens: 192
  held: 6
  weight: 4
base:
  steps: 400
  tokens_per_step: 3000
  learning_rate: 0.004
  first_layer: 16
  share: 0.04
  recall_share: 0.35
  document_share: 0.25
masks:
  share: 0.02
  first_layer: 16
  skip_last_layers: 2
injection:
  steps: 220
  extra_steps: 20
  bystander_steps: 200
  tokens_per_step: 3500
  learning_rate: 0.006
  recall_share: 0.8
  document_share: 0.25
  replay_tutors: true
tuning:
  unlearning_rate: 0.0002
  relearning_rate: 0.0001
  relearning_steps: 24
  batch_size: 8
  resurfacing_prompts: 12
certificate:
  single_hop: 0.90
  each_structure: 0.70
  structure_mean: 0.85
  people: 20
  bystanders: 30
  questions: 10
  world_facts: 200
