apiVersion: v2
name: archscaler
description: A node-pool autoscaler for clusters that mix amd64 and arm64
type: application
version: 0.1.0
kubeVersion: ">=1.31.0-0"
keywords: [autoscaler, arm64, openshift]
