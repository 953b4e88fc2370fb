classes: [angry, calm]
default_class: calm
lfs:
  - {name: capitals, label: angry, func: shouts, version: 1}
model: {classes: majority}
