# With no receivers, the notifier writes only Events.
receivers: []
routes: []
