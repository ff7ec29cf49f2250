team: parcelane
repo: local
provider: git
autoUpdate: false
usageReport: false
improve:
  recall:
    enabled: true
    provider: local
    timeoutMs: 1500
    tasks:
      - gate
      - rewrite
      - rerank
    fallback: lexical
