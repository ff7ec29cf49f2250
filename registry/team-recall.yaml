formatVersion: 1
active: null
history: []
versions: {}
