apiVersion: machine.openshift.io/v1beta1
kind: MachineSet
metadata:
  name: general-amd64
  annotations: {archscaler.io/min-size: "0", archscaler.io/max-size: "6"}
spec:
  replicas: 3
  selector:
    matchLabels: {machine.openshift.io/cluster-api-machineset: general-amd64}
  template:
    metadata:
      labels: {machine.openshift.io/cluster-api-machineset: general-amd64}
    spec:
      providerSpec:
        value:
          kind: AWSMachineProviderConfig
          instanceType: m6i.xlarge
          placement: {region: us-east-1, availabilityZone: us-east-1a}
---
apiVersion: machine.openshift.io/v1beta1
kind: MachineSet
metadata:
  name: general-arm64
  annotations: {archscaler.io/min-size: "0", archscaler.io/max-size: "6"}
spec:
  replicas: 0
  selector:
    matchLabels: {machine.openshift.io/cluster-api-machineset: general-arm64}
  template:
    metadata:
      labels: {machine.openshift.io/cluster-api-machineset: general-arm64}
    spec:
      providerSpec:
        value:
          kind: AWSMachineProviderConfig
          instanceType: m7g.xlarge
          placement: {region: us-east-1, availabilityZone: us-east-1a}
