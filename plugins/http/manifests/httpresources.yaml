apiVersion: setpoint/v1
kind: Definition
metadata:
  name: httpresources.setpoint
spec:
  group: setpoint
  scope: Namespaced
  names:
    kind: HttpResource
    plural: httpresources
    singular: httpresource
  driverRef:
    name: http-driver
  versions:
    - name: v1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - {name: Ready, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].status'}
        - {name: Resource, type: string, jsonPath: '.status.external.id'}
        - {name: Age, type: date, jsonPath: '.metadata.creationTimestamp'}
      schema:
        openAPIV3Schema:
          description: One resource of a REST API that speaks JSON. Paths are JSON pointers, such as /owner/name.
          type: object
          required: [spec]
          properties:
            spec:
              type: object
              required: [url]
              x-kubernetes-validations:
                - rule: "!self.url.contains('{id}') || (has(self.create) && has(self.create.url))"
                  message: a url with {id} needs create.url, where the resource is made
                - rule: "!has(self.find) || self.url.contains('{id}')"
                  message: find is only for a url with {id}
              properties:
                url:
                  description: Where GET reads the resource. {id} stands for an id that the server assigns.
                  type: string
                  maxLength: 1024
                  pattern: '^https?://[^#]+$'
                  x-kubernetes-validations:
                    - rule: self == oldSelf
                      message: cannot be changed, since it is what the resource is known by
                headers:
                  description: Sent with every request.
                  type: object
                  maxProperties: 50
                  additionalProperties:
                    type: object
                    properties:
                      value:
                        description: The header's value, or what comes before the secret in it.
                        type: string
                      secretRef: &secret
                        description: One value of a Secret in this namespace.
                        type: object
                        required: [name, key]
                        properties:
                          name: {type: string}
                          key: {type: string}
                body:
                  description: What the resource should be. A null asks for a field to be absent.
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                secretFields:
                  description: Secrets to add to the body, by path. They are compared only if compare lists them.
                  type: object
                  maxProperties: 50
                  additionalProperties: *secret
                create:
                  description: By default a POST to create.url or, without one, a PUT to url.
                  type: object
                  properties: &call
                    method: {type: string, enum: [POST, PUT, PATCH, DELETE]}
                    url:
                      description: In place of the resource's own. An update's or a delete's may have {id}.
                      type: string
                      pattern: '^https?://'
                    body:
                      description: Sent in place of spec.body.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                update:
                  description: By default a PUT to url.
                  type: object
                  properties: *call
                delete:
                  description: By default a DELETE of url, with no body.
                  type: object
                  properties: *call
                find:
                  description: How to look the resource up without its id, so that no crash leaves a create in doubt.
                  type: object
                  required: [url, match]
                  properties:
                    url:
                      description: Answers GET with a list that has the resource on its first page, if it exists.
                      type: string
                      pattern: '^https?://'
                    itemsPath:
                      description: Where the list is in the answer. By default it is the whole answer.
                      type: string
                      pattern: '^/'
                    match:
                      description: The fields of the body that only this resource has.
                      type: array
                      minItems: 1
                      items: &path {type: string, pattern: '^/'}
                resourcePath:
                  description: Where the resource is in the answer to a read or a create, if it is wrapped.
                  type: string
                  pattern: '^/'
                idPath:
                  description: Where the id is in the resource.
                  type: string
                  pattern: '^/'
                  default: /id
                compare:
                  description: The fields that must be as in the body. By default, all that the body has.
                  type: array
                  items: *path
                ignore:
                  description: Fields that are sent and never compared, such as those that a read leaves out.
                  type: array
                  items: *path
                replaceOn:
                  description: Fields that can be changed only by deleting the resource and creating another.
                  type: array
                  items: *path
                readyWhen:
                  description: The value that each of these paths must have. By default it is ready once it exists.
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                outputs:
                  description: The paths of the values to show in status.outputs, by name.
                  type: object
                  additionalProperties: *path
                connection:
                  description: The paths of the values to put in the connection Secret, by key.
                  type: object
                  additionalProperties: *path
                writeConnectionSecretToRef:
                  description: The Secret to write the connection details to.
                  type: object
                  required: [name]
                  properties:
                    name: {type: string}
                pollSeconds:
                  description: How often the resource is read.
                  type: integer
                  minimum: 1
                  maximum: 86400
                  default: 60
            status:
              type: object
              x-kubernetes-preserve-unknown-fields: true
              properties:
                outputs:
                  description: The values that spec.outputs asks for.
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
