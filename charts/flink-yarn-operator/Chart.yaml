apiVersion: v2
name: flink-yarn-operator
description: Runs Apache Flink jobs on Hadoop YARN from Kubernetes
type: application
version: 0.1.0
appVersion: 0.1.0
# Older versions accept the CRDs, and drop their rules without a word.
kubeVersion: ">=1.25.0-0"
keywords: [flink, yarn, hadoop, operator]
dependencies:
  - {name: crds, version: 0.0.0, condition: crds.install}
