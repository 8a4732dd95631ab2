apiVersion: v1
kind: Namespace
metadata:
  name: gcpausesnoop
  labels:
    # The stricter levels refuse hostPID and these capabilities.
    pod-security.kubernetes.io/enforce: privileged
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: gcpausesnoop
  namespace: gcpausesnoop
  labels:
    app.kubernetes.io/name: gcpausesnoop
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: gcpausesnoop
  updateStrategy:
    rollingUpdate:
      maxUnavailable: 10%
  template:
    metadata:
      labels:
        app.kubernetes.io/name: gcpausesnoop
    spec:
      # The one thing that it shares with the node. It mounts nothing of the node's.
      hostPID: true
      automountServiceAccountToken: false
      enableServiceLinks: false
      nodeSelector:
        kubernetes.io/os: linux
        kubernetes.io/arch: amd64  # or arm64: that of the machine that built the image
      tolerations:
        - operator: Exists
      containers:
        - name: gcpausesnoop
          image: gcpausesnoop:0.1.0
          # Long pauses and stalls go to the pod's log, with their reasons. Metrics count every pause.
          args: [--listen, "0.0.0.0:9747", --min, 200ms]
          ports:
            - name: metrics
              containerPort: 9747
          readinessProbe:
            httpGet: {path: /healthz, port: metrics}
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            timeoutSeconds: 5
            periodSeconds: 30
          # No CPU limit: a throttled tracer loses events just when the node is busy.
          resources:
            requests: {cpu: 50m, memory: 128Mi}
            limits: {memory: 1Gi}
          securityContext:
            # Kubernetes gives added capabilities to root alone.
            runAsUser: 0
            runAsGroup: 0
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
              # gcpausesnoop.service says what each is for, and sys-admin.conf where to add SYS_ADMIN.
              add: [BPF, PERFMON, SYS_PTRACE, DAC_READ_SEARCH, CHECKPOINT_RESTORE]
            # Default profiles may refuse bpf() and perf_event_open(), or reading processes outside the pod.
            seccompProfile: {type: Unconfined}
            appArmorProfile: {type: Unconfined}
            seLinuxOptions: {type: spc_t}
