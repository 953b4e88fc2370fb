package modeltest

// HierarchyTask and MultiLabelTask have the same parents. Keys may be appended to either.
const (
	HierarchyTask = `classes: {billing: [refund, invoice], outage: []}
lfs:
  - {name: bill, label: invoice, keywords: [invoice]}
  - {name: down, label: outage, keywords: [down]}
  - {name: lost, label: refund, keywords: [refund]}
  - {name: money, label: billing, keywords: [charged]}
`
	MultiLabelTask = HierarchyTask + `  - {name: twice, label: [refund, invoice], keywords: [twice]}
multi_label: true
`
)
