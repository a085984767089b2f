package transport

// Route says where a topic's queues are.
type Route struct {
	Brokers []RouteBroker `json:"brokerDatas"`
	Queues  []RouteQueues `json:"queueDatas"`

	// tminus lists the broker names that are down apart, where stock clients do
	// not look. Its own client needs them for final answers, and for order.
	AbsentBrokers []RouteBroker `json:"tminusAbsentBrokers,omitempty"`
	AbsentQueues  []RouteQueues `json:"tminusAbsentQueues,omitempty"`
}

// RouteBroker lists the replicas of one broker name. Clients send to id 0.
type RouteBroker struct {
	Addresses map[int64]string `json:"brokerAddrs"`
	Name      string           `json:"brokerName"`
	Cluster   string           `json:"cluster"`
}

// RouteQueues counts a topic's queues under one broker name.
type RouteQueues struct {
	Broker      string `json:"brokerName"`
	Perm        Perm   `json:"perm"`
	ReadQueues  int32  `json:"readQueueNums"`
	WriteQueues int32  `json:"writeQueueNums"`
	SysFlag     int32  `json:"topicSysFlag"`
}

// ClusterInfo lists the broker names and their replicas.
type ClusterInfo struct {
	Brokers  map[string]RouteBroker `json:"brokerAddrTable"`  // by broker name
	Clusters map[string][]string    `json:"clusterAddrTable"` // broker names by cluster name

	Absent []RouteBroker `json:"tminusAbsentBrokers,omitempty"` // as in a [Route]
	// Waiting names the brokers that are as in [BrokerStatus.Waiting].
	Waiting []string `json:"tminusWaitingBrokers,omitempty"`
}
