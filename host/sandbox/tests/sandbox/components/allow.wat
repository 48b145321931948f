;; The smallest policy: zeroed memory reads as an empty description, as no violation and as `ok(allow)`.
(component
  ;; IMPORTS
  (core module $code
    (memory (export "memory") 1)
    (func (export "realloc") (param i32 i32 i32 i32) (result i32) i32.const 1024)
    (func (export "describe") (result i32) i32.const 0)
    (func (export "check") (param i32 i32) (result i32) i32.const 0)
    (func (export "review") (param i32) (result i32) i32.const 0))
  (core instance $code (instantiate $code))
  (alias core export $code "memory" (core memory $memory))
  (alias core export $code "realloc" (core func $realloc))
  (type $description (record (field "settings-schema" (option string))))
  (type $failure (record (field "reason" string) (field "message" string)))
  (type $operation (enum "create" "update" "delete"))
  (type $user (record
    (field "name" string) (field "groups" (list string)) (field "admin" bool) (field "minted-by" (list string))))
  (type $provided (record (field "key" string) (field "objects" (list string))))
  (type $matcher (variant (case "name" string) (case "labels" (list (tuple string string))) (case "fields" (list (tuple string string)))))
  (type $requirement (record
    (field "key" string) (field "api-version" string) (field "kind" string) (field "matcher" $matcher)
    (field "namespace" (option string)) (field "needed" bool)))
  (type $request (record
    (field "operation" $operation) (field "object" string) (field "old-object" (option string))
    (field "user" $user) (field "settings" string) (field "required" (list $provided))))
  (type $violation (record (field "path" string) (field "message" string)))
  (type $verdict (variant
    (case "allow") (case "deny" (list $violation)) (case "mutate" string) (case "require" (list $requirement))
    (case "needs-approval" (list $violation))))
  (func $check (param "settings" string) (result (list $violation))
    (canon lift (core func $code "check") (memory $memory) (realloc $realloc)))
  (func $describe (result $description) (canon lift (core func $code "describe") (memory $memory)))
  (func $review (param "request" $request) (result (result $verdict (error $failure)))
    (canon lift (core func $code "review") (memory $memory) (realloc $realloc)))
  (instance $exports
    (export "description" (type $description))
    (export "failure" (type $failure))
    (export "operation" (type $operation))
    (export "user" (type $user))
    (export "provided" (type $provided))
    (export "matcher" (type $matcher))
    (export "requirement" (type $requirement))
    (export "request" (type $request))
    (export "violation" (type $violation))
    (export "verdict" (type $verdict))
    (export "describe" (func $describe))
    (export "check" (func $check))
    (export "review" (func $review)))
  (export "setpoint:plugin/review@0.1.0" (instance $exports)))
