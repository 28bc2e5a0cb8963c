# A standing cluster for the Dask operator, at tcp://xdomain-scheduler:8786.
# Set the image to where you pushed deploy/Dockerfile's. docs/deployment.md has the commands.
apiVersion: kubernetes.dask.org/v1
kind: DaskCluster
metadata:
  name: xdomain
spec:
  scheduler:
    spec:
      automountServiceAccountToken: false
      containers:
        - name: scheduler
          image: &image registry.example.org/xdomain-dask
          args: [dask, scheduler]
          ports:
            - {name: tcp-comm, containerPort: 8786, protocol: TCP}
            - {name: http-dashboard, containerPort: 8787, protocol: TCP}
          readinessProbe:
            httpGet: {port: http-dashboard, path: /health}
          resources:
            requests: {cpu: "1", memory: 2Gi}
          securityContext: &unprivileged
            runAsNonRoot: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
    service:
      type: ClusterIP
      selector:
        dask.org/cluster-name: xdomain
        dask.org/component: scheduler
      ports:
        - {name: tcp-comm, port: 8786, targetPort: tcp-comm, protocol: TCP}
        - {name: http-dashboard, port: 8787, targetPort: http-dashboard, protocol: TCP}
  worker:
    replicas: 4
    spec:
      automountServiceAccountToken: false
      containers:
        - name: worker
          image: *image
          # One process in each pod, since the operator finds a pod by its worker's name.
          # Unless told, Dask takes the pod's memory times its threads over all the node's cores.
          args: [dask, worker, --name, $(DASK_WORKER_NAME), --nthreads=8, --memory-limit=32GiB]
          envFrom:
            - secretRef: {name: xdomain-bucket}
          resources:
            requests: {cpu: "8", memory: 32Gi}
            limits: {memory: 32Gi}
          securityContext: *unprivileged
