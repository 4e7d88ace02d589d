include: template.yml
task: lacuna_forget_hs
dataset_kwargs: {lacuna_split: forget, lacuna_structure: hs}
metric_list: [{metric: acc, aggregation: mean, higher_is_better: false}]
