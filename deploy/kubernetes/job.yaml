# One build, on a cluster that the Dask operator removes when the build ends.
# Set the image and the two URLs. To resume a failed build, delete the job and apply it again.
apiVersion: kubernetes.dask.org/v1
kind: DaskJob
metadata:
  name: xdomain-build
spec:
  cluster:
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
            dask.org/cluster-name: xdomain-build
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
  job:
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      initContainers:
        # The operator starts every pod at once, and a build gives a scheduler only ten seconds.
        - name: wait-for-workers
          image: *image
          args:
            - python
            - -c
            - |
              from distributed import Client
              Client("tcp://xdomain-build-scheduler:8786", timeout=900).wait_for_workers(1, 900)
          securityContext: *unprivileged
      containers:
        - name: build
          image: *image
          args:
            - xdomain
            - build
            - s3://your-bucket/articles/
            - --store=s3://your-bucket/study
            - --config=/etc/xdomain/settings.toml
            - --scheduler=$(DASK_SCHEDULER_ADDRESS)
          envFrom:
            - secretRef: {name: xdomain-bucket}
          resources:
            requests: {cpu: "1", memory: 8Gi}
          securityContext: *unprivileged
          volumeMounts:
            - {name: settings, mountPath: /etc/xdomain, readOnly: true}
      volumes:
        - name: settings
          configMap: {name: xdomain-settings}
