# recall-llm at the largest size that trains on two CPU cores in a quarter of an hour.
formatVersion: 1
name: llm-360m
baseModel:
  llm:
    name: HuggingFaceTB/SmolLM2-360M-Instruct
    revision: a10cc1512eabd3dde888204e902eca88bddb4951
    license: apache-2.0
parameterBudget: 400000000
method: qlora
tasks: [gate, rewrite, rerank]
maxContextTokens: 704
deployment: gguf-q4
data:
  maxSamples: 1500
training:
  steps: 150
  batchSize: 2
  learningRate: 0.001
  rank: 16
  layers: 12
budget:
  minutes: 90
  memoryGb: 12
  bundleMb: 400
evaluation:
  timeoutMs: 60000
  maxCases: 80
