apiVersion: 1
providers:
  - name: tamiz
    type: file
    options:
      path: /etc/grafana/dashboards
