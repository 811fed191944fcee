# The node's folder that is mounted at /world.
world: ""
tag: 1.0.0
replicas: 1
crashes: false
settings: {colour: red, size: large}
token: ""
# It has a password that no `lookup` keeps.
makesUp: false
hooks: true
# More objects, as they are.
extra: []
