formatVersion: 1
active: team-recall-v1
history:
- version: team-recall-v1
  at: '2027-01-02T00:10:58.125Z'
versions:
  team-recall-v1:
    status: approved
    createdAt: '2027-01-02T00:10:55.308Z'
    runId: 8d262477-a640-4649-97a5-8f1623cddd7b
    recipe: recall-default
    recipeHash: sha256:d1ea9a24e448b6ffd115db07f9f16d2e2bf4fae36f00b0b930ea90a2c548e7df
    baseModel:
      embedder:
        name: ibm-granite/granite-embedding-107m-multilingual
        revision: d6cffd338414d6a1c1f5decfad5fec62eebc90d5
        license: apache-2.0
      reranker:
        name: cross-encoder/mmarco-mMiniLMv2-L12-H384-v1
        revision: 1427fd652930e4ba29e8149678df786c240d8825
        license: apache-2.0
    tasks:
    - gate
    - rewrite
    - rerank
    knowledgeRevision:
      HEAD: ea4ae921da0a99dcdc20aa87c0fdb2de40168880
    datasetHash: sha256:2ec92aeec673c77beee7271a5901516eb2619aa396202ad562df9d256c93c43a
    artifact:
      uri: local://artifacts/6a0cf6d9b118d0797495d0acd701324b491b2fc043ff61f8b8767d8490e0adca
      digest: sha256:6a0cf6d9b118d0797495d0acd701324b491b2fc043ff61f8b8767d8490e0adca
      size: 122161697
    evaluation:
      verdict: pass
      reasons:
      - end-to-end gain over keyword search is +0.266 (p = 0.0001)
      goldenHash: sha256:e36f1c2e22cdbd1f5485d14766be3086dd11189ccc9fa05897a6f89609d28f4c
      cases: 185
      comparedWith:
      - keyword
      - keyword --check
      - base
      metrics:
        keyword:
          endToEnd: 0.383
          ndcg@5: 0.449
          gateRecall: 0.993
          irrelevantRecall: 0.822
        keyword --check:
          endToEnd: 0.471
          ndcg@5: 0.408
          gateRecall: 0.714
          irrelevantRecall: 0.333
        base:
          endToEnd: 0.725
          ndcg@5: 0.664
          gateRecall: 0.986
          irrelevantRecall: 0.089
        candidate:
          endToEnd: 0.737
          ndcg@5: 0.681
          gateRecall: 0.986
          irrelevantRecall: 0.089
      report:
        uri: local://artifacts/2ec40c7355ea8a79b306769316884a08dc645bdd4bdfdbc1f59214cc9f3ecd69
        digest: sha256:2ec40c7355ea8a79b306769316884a08dc645bdd4bdfdbc1f59214cc9f3ecd69
        size: 25972
