# recall-llm with a base of its real size, and as few steps and cases as two CPU cores need.
formatVersion: 1
name: llm-1.7b
baseModel:
  llm:
    name: HuggingFaceTB/SmolLM2-1.7B-Instruct
    revision: 31b70e2e869a7173562077fd711b654946d38674
    license: apache-2.0
parameterBudget: 3000000000
method: qlora
tasks: [gate, rewrite, rerank]
maxContextTokens: 704
deployment: gguf-q4
data:
  maxSamples: 1500
training:
  steps: 90
  batchSize: 2
  learningRate: 0.0005
  rank: 16
  layers: 8
budget:
  minutes: 120
  memoryGb: 20
  bundleMb: 1600
evaluation:
  timeoutMs: 60000
  maxCases: 40
