include: template.yml
task: lacuna_control_hs
dataset_kwargs: {lacuna_split: control, lacuna_structure: hs}
metric_list: [{metric: acc, aggregation: mean, higher_is_better: null}]
