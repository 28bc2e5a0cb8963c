# Whoever reaches a Dask scheduler or worker can run code on it. This admits only their own
# namespace, and the operator's.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: xdomain
spec:
  podSelector:
    matchExpressions:
      - {key: dask.org/cluster-name, operator: In, values: [xdomain, xdomain-build]}
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector: {}
        - namespaceSelector:
            matchLabels: {kubernetes.io/metadata.name: dask-operator}
