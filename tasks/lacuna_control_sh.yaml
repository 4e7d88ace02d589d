include: template.yml
task: lacuna_control_sh
dataset_kwargs: {lacuna_split: control, lacuna_structure: sh}
metric_list: [{metric: acc, aggregation: mean, higher_is_better: null}]
