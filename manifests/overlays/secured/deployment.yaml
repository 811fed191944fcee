apiVersion: apps/v1
kind: Deployment
metadata:
  name: terrace
  namespace: terrace-system
spec:
  template:
    spec:
      containers:
      - name: terrace
        env:
        - {name: TERRACE_TLS_CERT, value: /etc/terrace/tls/tls.crt}
        - {name: TERRACE_TLS_KEY, value: /etc/terrace/tls/tls.key}
        - {name: TERRACE_TOKEN_FILE, value: /etc/terrace/token/token}
        livenessProbe:
          httpGet: {scheme: HTTPS}
        readinessProbe:
          httpGet: {scheme: HTTPS}
        # No subPath: the kubelet would never update the files.
        volumeMounts:
        - {name: tls, mountPath: /etc/terrace/tls, readOnly: true}
        - {name: token, mountPath: /etc/terrace/token, readOnly: true}
      volumes:
      - name: tls
        secret: {secretName: terrace-tls}
      - name: token
        secret: {secretName: terrace-token}
