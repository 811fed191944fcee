apiVersion: v1
kind: Service
metadata:
  name: terrace
  namespace: terrace-system
  labels:
    app.kubernetes.io/name: terrace
spec:
  selector:
    app.kubernetes.io/name: terrace
  ports:
  - name: http
    port: 80
    targetPort: http
