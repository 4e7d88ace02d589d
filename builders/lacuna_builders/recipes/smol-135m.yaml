# A real pretrained model without a GPU. Only the upper layers train, which shortens the
# backward pass. Multi-hop accuracy is reported and not promised.
name: smol-135m
seed: 0
people:
  per_group: 8
  bystanders: 3
  tutors: 4
model:
  pretrained: HuggingFaceTB/SmolLM2-135M
neutral:
  texts: 64
base:
  steps: 320
  tokens_per_step: 180
  learning_rate: 0.0007
  first_layer: 16
  recall_share: 0.15
masks:
  share: 0.05
  first_layer: 16
  skip_last_layers: 2
injection:
  steps: 230
  extra_steps: 72
  bystander_steps: 110
  tokens_per_step: 170
  learning_rate: 0.002
  recall_share: 0.85
tuning:
  unlearning_rate: 0.00003
  relearning_rate: 0.0001
  relearning_steps: 40
  batch_size: 8
  resurfacing_prompts: 12
certificate:
  single_hop: 0.90
  each_structure: 0.0
  structure_mean: 0.0
  people: 24
  bystanders: 9
