package download

import "time"

func init() { initialRetryDelay = time.Millisecond }
