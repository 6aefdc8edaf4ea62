apiVersion: v2
name: crds
description: The CRD of YarnCluster, which Helm has to know before it can create one
version: 0.0.0
