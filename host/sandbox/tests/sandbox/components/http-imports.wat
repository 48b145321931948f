;; As a JavaScript component imports wasi:http: resources of its own, and one from wasi:io.
(import "wasi:io/poll@0.2.3" (instance $poll (export "pollable" (type (sub resource)))))
(alias export $poll "pollable" (type $pollable))
(import "wasi:http/types@0.2.3" (instance
  (export "pollable" (type $p (eq $pollable)))
  (export "future-trailers" (type $trailers (sub resource)))
  (export "[method]future-trailers.subscribe" (func (param "self" (borrow $trailers)) (result (own $p))))))
