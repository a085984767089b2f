openapi: 3.1.0
info:
  title: tminus
  version: "2"
  description: The JSON API on every node's HTTP port. A reply may gain fields. A request with an unknown field or parameter is refused.
security: [{}, {login: []}]
paths:
  /api/activity:
    get:
      summary: Rates and lateness of the last five minutes
      responses:
        "200":
          description: OK
          content: {application/json: {schema: {$ref: '#/components/schemas/Activity'}}}
        default:
          $ref: '#/components/responses/Failure'
  /api/backup:
    get:
      summary: Download a backup
      responses:
        "200":
          description: The file that "tminus backup" saves
          content: {application/octet-stream: {}}
        default:
          $ref: '#/components/responses/Failure'
  /api/forecast:
    get:
      summary: What falls due in the next minute, hour or day
      parameters:
        - name: span
          in: query
          schema: {type: string, enum: [minute, hour, day]}
        - name: topic
          in: query
          schema: {type: string}
      responses:
        "200":
          description: OK
          content: {application/json: {schema: {$ref: '#/components/schemas/Forecast'}}}
        default:
          $ref: '#/components/responses/Failure'
  /api/groups:
    get:
      summary: List the consumer groups
      responses:
        "200":
          description: OK
          content: {application/json: {schema: {type: array, items: {$ref: '#/components/schemas/GroupReport'}}}}
        default:
          $ref: '#/components/responses/Failure'
  /api/groups/{group}:
    get:
      summary: Describe a consumer group
      parameters:
        - name: group
          in: path
          required: true
          schema: {type: string}
      responses:
        "200":
          description: OK
          content: {application/json: {schema: {$ref: '#/components/schemas/GroupReport'}}}
        default:
          $ref: '#/components/responses/Failure'
  /api/groups/{group}/ack:
    post:
      summary: Acknowledge messages by their receipts
      parameters:
        - name: group
          in: path
          required: true
          schema: {type: string}
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: '#/components/schemas/AckBody'}}}
      responses:
        "200":
          description: OK
          content: {application/json: {schema: {$ref: '#/components/schemas/Acknowledged'}}}
        default:
          $ref: '#/components/responses/Failure'
  /api/groups/{group}/dead-letters:
    get:
      summary: List a group's dead letters, the newest first
      parameters:
        - name: group
          in: path
          required: true
          schema: {type: string}
        - name: limit
          in: query
          schema: {type: integer}
        - name: cursor
          in: query
          schema: {type: string}
      responses:
        "200":
          description: OK
          content: {application/json: {schema: {$ref: '#/components/schemas/DeadLetterPage'}}}
        default:
          $ref: '#/components/responses/Failure'
  /api/groups/{group}/dead-letters/delete:
    post:
      summary: Delete some of a group's dead letters, or all
      parameters:
        - name: group
          in: path
          required: true
          schema: {type: string}
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: '#/components/schemas/LetterSelection'}}}
      responses:
        "200":
          description: OK
          content: {application/json: {schema: {$ref: '#/components/schemas/ChangedLetters'}}}
        default:
          $ref: '#/components/responses/Failure'
  /api/groups/{group}/dead-letters/resend:
    post:
      summary: Send some of a group's dead letters to it again, or all that wait
      parameters:
        - name: group
          in: path
          required: true
          schema: {type: string}
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: '#/components/schemas/LetterSelection'}}}
      responses:
        "200":
          description: OK
          content: {application/json: {schema: {$ref: '#/components/schemas/ChangedLetters'}}}
        default:
          $ref: '#/components/responses/Failure'
  /api/groups/{group}/policy:
    post:
      summary: Change a group's retry policy
      parameters:
        - name: group
          in: path
          required: true
          schema: {type: string}
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: '#/components/schemas/PolicyChange'}}}
      responses:
        "200":
          description: OK
          content: {application/json: {schema: {$ref: '#/components/schemas/GroupReport'}}}
        default:
          $ref: '#/components/responses/Failure'
  /api/groups/{group}/resend:
    post:
      summary: Send a dead letter to its group again
      parameters:
        - name: group
          in: path
          required: true
          schema: {type: string}
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: '#/components/schemas/ResendBody'}}}
      responses:
        "200":
          description: OK
          content: {application/json: {schema: {$ref: '#/components/schemas/Resent'}}}
        default:
          $ref: '#/components/responses/Failure'
  /api/groups/{group}/reset:
    post:
      summary: Move a group to a time in a topic
      parameters:
        - name: group
          in: path
          required: true
          schema: {type: string}
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: '#/components/schemas/ResetBody'}}}
      responses:
        "200":
          description: OK
          content: {application/json: {schema: {type: object}}}
        default:
          $ref: '#/components/responses/Failure'
  /api/groups/{group}/retry:
    post:
      summary: Have a message come again later or, after its last attempt, become a dead letter
      parameters:
        - name: group
          in: path
          required: true
          schema: {type: string}
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: '#/components/schemas/RetryBody'}}}
      responses:
        "200":
          description: OK
          content: {application/json: {schema: {$ref: '#/components/schemas/Retried'}}}
        default:
          $ref: '#/components/responses/Failure'
  /api/groups/{group}/switch:
    post:
      summary: Switch a group on or off
      parameters:
        - name: group
          in: path
          required: true
          schema: {type: string}
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: '#/components/schemas/SwitchBody'}}}
      responses:
        "200":
          description: OK
          content: {application/json: {schema: {$ref: '#/components/schemas/SwitchBody'}}}
        default:
          $ref: '#/components/responses/Failure'
  /api/groups/{group}/unsubscribe:
    post:
      summary: Stop keeping a topic's messages for a group
      parameters:
        - name: group
          in: path
          required: true
          schema: {type: string}
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: '#/components/schemas/UnsubscribeBody'}}}
      responses:
        "200":
          description: OK
          content: {application/json: {schema: {type: object}}}
        default:
          $ref: '#/components/responses/Failure'
  /api/groups/{group}/webhook:
    post:
      summary: Have a topic's messages posted to a URL, as this group
      parameters:
        - name: group
          in: path
          required: true
          schema: {type: string}
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: '#/components/schemas/WebhookBody'}}}
      responses:
        "200":
          description: OK
          content: {application/json: {schema: {$ref: '#/components/schemas/WebhookSet'}}}
        default:
          $ref: '#/components/responses/Failure'
  /api/groups/{group}/webhook/remove:
    post:
      summary: Stop posting a group's messages
      parameters:
        - name: group
          in: path
          required: true
          schema: {type: string}
      requestBody:
        required: true
        content: {application/json: {schema: {type: object}}}
      responses:
        "200":
          description: OK
          content: {application/json: {schema: {type: object}}}
        default:
          $ref: '#/components/responses/Failure'
  /api/login:
    post:
      summary: Exchange a Basic login for the console's cookie
      responses:
        "200":
          description: OK
          content: {application/json: {schema: {$ref: '#/components/schemas/Session'}}}
        default:
          $ref: '#/components/responses/Failure'
  /api/logout:
    post:
      summary: Have the browser drop the console's cookie
      responses:
        "200":
          description: OK
          content: {application/json: {schema: {type: object}}}
        default:
          $ref: '#/components/responses/Failure'
  /api/messages:
    get:
      summary: The lives of the messages with an id or a key
      parameters:
        - name: q
          in: query
          required: true
          schema: {type: string}
        - name: topic
          in: query
          schema: {type: string}
      responses:
        "200":
          description: OK
          content: {application/json: {schema: {type: array, items: {$ref: '#/components/schemas/Life'}}}}
        default:
          $ref: '#/components/responses/Failure'
  /api/openapi.yaml:
    get:
      summary: This document
      responses:
        "200":
          description: OK
          content: {application/yaml: {}}
        default:
          $ref: '#/components/responses/Failure'
  /api/pending:
    get:
      summary: List the pending messages of all topics, the soonest first
      parameters:
        - name: key
          in: query
          schema: {type: string}
        - name: keyPrefix
          in: query
          schema: {type: string}
        - name: tag
          in: query
          schema: {type: string}
        - name: from
          in: query
          schema: {type: string}
        - name: until
          in: query
          schema: {type: string}
        - name: limit
          in: query
          schema: {type: integer}
        - name: cursor
          in: query
          schema: {type: string}
      responses:
        "200":
          description: OK
          content: {application/json: {schema: {$ref: '#/components/schemas/PendingPage'}}}
        default:
          $ref: '#/components/responses/Failure'
  /api/resume:
    post:
      summary: Let a restored cluster release its delayed messages
      requestBody:
        required: true
        content: {application/json: {schema: {type: object}}}
      responses:
        "200":
          description: OK
          content: {application/json: {schema: {type: object}}}
        default:
          $ref: '#/components/responses/Failure'
  /api/schedules:
    get:
      summary: List the recurring schedules, by name
      parameters:
        - name: topic
          in: query
          schema: {type: string}
        - name: prefix
          in: query
          schema: {type: string}
        - name: limit
          in: query
          schema: {type: integer}
        - name: cursor
          in: query
          schema: {type: string}
      responses:
        "200":
          description: OK
          content: {application/json: {schema: {$ref: '#/components/schemas/SchedulePage'}}}
        default:
          $ref: '#/components/responses/Failure'
  /api/schedules/{schedule}:
    get:
      summary: Describe a schedule and its next five times
      parameters:
        - name: schedule
          in: path
          required: true
          schema: {type: string}
      responses:
        "200":
          description: OK
          content: {application/json: {schema: {$ref: '#/components/schemas/TextScheduleReport'}}}
        default:
          $ref: '#/components/responses/Failure'
  /api/schedules/{schedule}/add:
    post:
      summary: Add a schedule
      parameters:
        - name: schedule
          in: path
          required: true
          schema: {type: string}
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: '#/components/schemas/ScheduleBody'}}}
      responses:
        "200":
          description: OK
          content: {application/json: {schema: {$ref: '#/components/schemas/TextScheduleReport'}}}
        default:
          $ref: '#/components/responses/Failure'
  /api/schedules/{schedule}/delete:
    post:
      summary: Delete a schedule
      parameters:
        - name: schedule
          in: path
          required: true
          schema: {type: string}
      requestBody:
        required: true
        content: {application/json: {schema: {type: object}}}
      responses:
        "200":
          description: OK
          content: {application/json: {schema: {type: object}}}
        default:
          $ref: '#/components/responses/Failure'
  /api/schedules/{schedule}/pause:
    post:
      summary: Pause a schedule
      parameters:
        - name: schedule
          in: path
          required: true
          schema: {type: string}
      requestBody:
        required: true
        content: {application/json: {schema: {type: object}}}
      responses:
        "200":
          description: OK
          content: {application/json: {schema: {type: object}}}
        default:
          $ref: '#/components/responses/Failure'
  /api/schedules/{schedule}/resume:
    post:
      summary: Resume a schedule
      parameters:
        - name: schedule
          in: path
          required: true
          schema: {type: string}
      requestBody:
        required: true
        content: {application/json: {schema: {type: object}}}
      responses:
        "200":
          description: OK
          content: {application/json: {schema: {type: object}}}
        default:
          $ref: '#/components/responses/Failure'
  /api/schedules/{schedule}/run:
    post:
      summary: Send a schedule's message once
      parameters:
        - name: schedule
          in: path
          required: true
          schema: {type: string}
      requestBody:
        required: true
        content: {application/json: {schema: {type: object}}}
      responses:
        "200":
          description: OK
          content: {application/json: {schema: {$ref: '#/components/schemas/ScheduleReceipt'}}}
        default:
          $ref: '#/components/responses/Failure'
  /api/schedules/{schedule}/set:
    post:
      summary: Change the fields of a schedule that are given
      parameters:
        - name: schedule
          in: path
          required: true
          schema: {type: string}
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: '#/components/schemas/ScheduleBody'}}}
      responses:
        "200":
          description: OK
          content: {application/json: {schema: {$ref: '#/components/schemas/TextScheduleReport'}}}
        default:
          $ref: '#/components/responses/Failure'
  /api/search:
    get:
      summary: A page of the lives of all messages with an id or a key
      parameters:
        - name: q
          in: query
          required: true
          schema: {type: string}
        - name: topic
          in: query
          schema: {type: string}
        - name: limit
          in: query
          schema: {type: integer}
        - name: cursor
          in: query
          schema: {type: string}
      responses:
        "200":
          description: OK
          content: {application/json: {schema: {$ref: '#/components/schemas/LifePage'}}}
        default:
          $ref: '#/components/responses/Failure'
  /api/session:
    get:
      summary: Who is logged in with which rights
      responses:
        "200":
          description: OK
          content: {application/json: {schema: {$ref: '#/components/schemas/Session'}}}
        default:
          $ref: '#/components/responses/Failure'
  /api/status:
    get:
      summary: The nodes, the leader, the levels and any warnings
      responses:
        "200":
          description: OK
          content: {application/json: {schema: {$ref: '#/components/schemas/Status'}}}
        default:
          $ref: '#/components/responses/Failure'
  /api/topics:
    get:
      summary: List the topics
      responses:
        "200":
          description: OK
          content: {application/json: {schema: {type: array, items: {$ref: '#/components/schemas/TopicReport'}}}}
        default:
          $ref: '#/components/responses/Failure'
  /api/topics/{topic}:
    get:
      summary: Describe a topic
      parameters:
        - name: topic
          in: path
          required: true
          schema: {type: string}
      responses:
        "200":
          description: OK
          content: {application/json: {schema: {$ref: '#/components/schemas/TopicReport'}}}
        default:
          $ref: '#/components/responses/Failure'
  /api/topics/{topic}/bulk-changes:
    get:
      summary: List the ids of the bulk changes that are running
      parameters:
        - name: topic
          in: path
          required: true
          schema: {type: string}
      responses:
        "200":
          description: OK
          content: {application/json: {schema: {type: array, items: {type: string}}}}
        default:
          $ref: '#/components/responses/Failure'
    post:
      summary: Start to cancel, move or shift pending messages in bulk
      parameters:
        - name: topic
          in: path
          required: true
          schema: {type: string}
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: '#/components/schemas/BulkBody'}}}
      responses:
        "200":
          description: OK
          content: {application/json: {schema: {$ref: '#/components/schemas/BulkChange'}}}
        default:
          $ref: '#/components/responses/Failure'
  /api/topics/{topic}/bulk-changes/{id}:
    get:
      summary: How far a bulk change has come
      parameters:
        - name: topic
          in: path
          required: true
          schema: {type: string}
        - name: id
          in: path
          required: true
          schema: {type: string}
      responses:
        "200":
          description: OK
          content: {application/json: {schema: {$ref: '#/components/schemas/BulkChange'}}}
        default:
          $ref: '#/components/responses/Failure'
  /api/topics/{topic}/cancel:
    post:
      summary: Cancel pending messages by id or key
      parameters:
        - name: topic
          in: path
          required: true
          schema: {type: string}
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: '#/components/schemas/Selection'}}}
      responses:
        "200":
          description: OK
          content: {application/json: {schema: {$ref: '#/components/schemas/Amended'}}}
        default:
          $ref: '#/components/responses/Failure'
  /api/topics/{topic}/create:
    post:
      summary: Create a topic unless it exists
      parameters:
        - name: topic
          in: path
          required: true
          schema: {type: string}
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: '#/components/schemas/CreateBody'}}}
      responses:
        "200":
          description: OK
          content: {application/json: {schema: {$ref: '#/components/schemas/Created'}}}
        default:
          $ref: '#/components/responses/Failure'
  /api/topics/{topic}/max-age:
    post:
      summary: Set the age at which a topic's messages are dropped
      parameters:
        - name: topic
          in: path
          required: true
          schema: {type: string}
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: '#/components/schemas/MaxAgeBody'}}}
      responses:
        "200":
          description: OK
          content: {application/json: {schema: {type: object}}}
        default:
          $ref: '#/components/responses/Failure'
  /api/topics/{topic}/messages:
    post:
      summary: Send a message, or a list of them as one batch
      parameters:
        - name: topic
          in: path
          required: true
          schema: {type: string}
        - name: Idempotency-Key
          in: header
          description: For 10 minutes, a repeat with this key stores nothing. Up to 64 bytes.
          schema: {type: string}
      requestBody:
        required: true
        content: {application/json: {schema: {oneOf: [{$ref: '#/components/schemas/NewMessage'}, {type: array, items: {$ref: '#/components/schemas/NewMessage'}}]}}}
      responses:
        "200":
          description: OK
          content: {application/json: {schema: {$ref: '#/components/schemas/Sent'}}}
        default:
          $ref: '#/components/responses/Failure'
  /api/topics/{topic}/messages/{id}:
    get:
      summary: A message's content
      parameters:
        - name: topic
          in: path
          required: true
          schema: {type: string}
        - name: id
          in: path
          required: true
          schema: {type: string}
      responses:
        "200":
          description: OK
          content: {application/json: {schema: {$ref: '#/components/schemas/Content'}}}
        default:
          $ref: '#/components/responses/Failure'
  /api/topics/{topic}/messages/{id}/body:
    get:
      summary: Download a message's whole body
      parameters:
        - name: topic
          in: path
          required: true
          schema: {type: string}
        - name: id
          in: path
          required: true
          schema: {type: string}
      responses:
        "200":
          description: The body as its producer gave it
          content: {application/octet-stream: {}}
        default:
          $ref: '#/components/responses/Failure'
  /api/topics/{topic}/move:
    post:
      summary: Give pending messages a new due time
      parameters:
        - name: topic
          in: path
          required: true
          schema: {type: string}
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: '#/components/schemas/MoveBody'}}}
      responses:
        "200":
          description: OK
          content: {application/json: {schema: {$ref: '#/components/schemas/Amended'}}}
        default:
          $ref: '#/components/responses/Failure'
  /api/topics/{topic}/pause:
    post:
      summary: Pause or resume a topic's releases
      parameters:
        - name: topic
          in: path
          required: true
          schema: {type: string}
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: '#/components/schemas/PauseBody'}}}
      responses:
        "200":
          description: OK
          content: {application/json: {schema: {$ref: '#/components/schemas/PauseBody'}}}
        default:
          $ref: '#/components/responses/Failure'
  /api/topics/{topic}/pending:
    get:
      summary: List pending messages, the soonest first
      parameters:
        - name: topic
          in: path
          required: true
          schema: {type: string}
        - name: key
          in: query
          schema: {type: string}
        - name: keyPrefix
          in: query
          schema: {type: string}
        - name: tag
          in: query
          schema: {type: string}
        - name: from
          in: query
          schema: {type: string}
        - name: until
          in: query
          schema: {type: string}
        - name: limit
          in: query
          schema: {type: integer}
        - name: cursor
          in: query
          schema: {type: string}
      responses:
        "200":
          description: OK
          content: {application/json: {schema: {$ref: '#/components/schemas/PendingPage'}}}
        default:
          $ref: '#/components/responses/Failure'
  /api/topics/{topic}/pending/count:
    get:
      summary: Count pending messages
      parameters:
        - name: topic
          in: path
          required: true
          schema: {type: string}
        - name: key
          in: query
          schema: {type: string}
        - name: keyPrefix
          in: query
          schema: {type: string}
        - name: tag
          in: query
          schema: {type: string}
        - name: from
          in: query
          schema: {type: string}
        - name: until
          in: query
          schema: {type: string}
      responses:
        "200":
          description: OK
          content: {application/json: {schema: {$ref: '#/components/schemas/Counted'}}}
        default:
          $ref: '#/components/responses/Failure'
  /api/topics/{topic}/receive:
    post:
      summary: Lease messages for a group, and wait up to 20 s for the first
      parameters:
        - name: topic
          in: path
          required: true
          schema: {type: string}
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: '#/components/schemas/ReceiveBody'}}}
      responses:
        "200":
          description: OK
          content: {application/json: {schema: {$ref: '#/components/schemas/Received'}}}
        default:
          $ref: '#/components/responses/Failure'
  /api/topics/{topic}/release-rate:
    post:
      summary: Limit the rate of a topic's releases
      parameters:
        - name: topic
          in: path
          required: true
          schema: {type: string}
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: '#/components/schemas/ReleaseRateBody'}}}
      responses:
        "200":
          description: OK
          content: {application/json: {schema: {$ref: '#/components/schemas/ReleaseRateBody'}}}
        default:
          $ref: '#/components/responses/Failure'
  /api/version-limit:
    post:
      summary: Hold the cluster at a version or let it rise
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: '#/components/schemas/VersionLimitBody'}}}
      responses:
        "200":
          description: OK
          content: {application/json: {schema: {type: object}}}
        default:
          $ref: '#/components/responses/Failure'
components:
  securitySchemes:
    login:
      type: http
      scheme: basic
  responses:
    Failure:
      description: Only after the code "unknown" may something have changed.
      content: {application/json: {schema: {$ref: '#/components/schemas/Failure'}}}
  schemas:
    AckBody:
      type: object
      properties:
        receipts:
          type: array
          items: {type: string}
    Acknowledged:
      type: object
      required: [acknowledged, stale]
      properties:
        acknowledged:
          type: integer
          format: int64
        stale:
          type: array
          items: {type: string}
    Activity:
      type: object
      required: [nodeId, samples, lastMinute]
      properties:
        lastMinute:
          $ref: '#/components/schemas/Lateness'
        nodeId:
          type: string
        samples:
          type: array
          items: {$ref: '#/components/schemas/Sample'}
    Amended:
      type: object
      required: [changed]
      properties:
        changed:
          type: integer
          format: int64
        due:
          type: string
          format: date-time
    Backlog:
      type: object
      required: [pending, delivered, cancelled]
      properties:
        cancelled:
          type: integer
          format: int64
        delivered:
          type: integer
          format: int64
        nextDue:
          type: string
          format: date-time
        pending:
          type: integer
          format: int64
    BrokerStatus:
      type: object
      required: [name, mode, up, addresses]
      properties:
        addresses:
          type: array
          items: {type: string}
        members:
          type: array
          items: {type: string}
        mode:
          type: string
        name:
          type: string
        up:
          type: boolean
        waiting:
          type: boolean
    Bucket:
      type: object
      required: [count, estimated]
      properties:
        count:
          type: integer
          format: int64
        estimated:
          type: boolean
        from:
          type: string
          format: date-time
    BulkBody:
      type: object
      properties:
        after:
          type: string
        all:
          type: boolean
        at:
          type: string
          format: date-time
        by:
          type: string
        cancel:
          type: boolean
        from:
          type: string
        id:
          type: string
        key:
          type: string
        keyPrefix:
          type: string
        tag:
          type: string
        until:
          type: string
    BulkChange:
      type: object
      required: [id, done, changed, tooLate]
      properties:
        changed:
          type: integer
          format: int64
        done:
          type: boolean
        due:
          type: string
          format: date-time
        id:
          type: string
        tooLate:
          type: integer
          format: int64
    ChangedLetters:
      type: object
      required: [count, notFound]
      properties:
        count:
          type: integer
          format: int64
        notFound:
          type: array
          items: {type: string}
    Content:
      type: object
      required: [id, bodyBytes, truncated]
      properties:
        base64:
          type: string
          format: byte
        bodyBytes:
          type: integer
          format: int64
        due:
          type: string
          format: date-time
        id:
          type: string
        keys:
          type: array
          items: {type: string}
        properties:
          type: object
          additionalProperties: {type: string}
        tag:
          type: string
        text:
          type: string
        truncated:
          type: boolean
    Counted:
      type: object
      required: [count]
      properties:
        count:
          type: integer
          format: int64
    CreateBody:
      type: object
      properties:
        queues:
          type: integer
          format: int64
    Created:
      type: object
      required: [created]
      properties:
        created:
          type: boolean
    DeadLetter:
      type: object
      required: [id, offsetId, topic, bodyBytes, failures, died]
      properties:
        bodyBytes:
          type: integer
          format: int64
        died:
          type: string
          format: date-time
        failures:
          type: integer
          format: int64
        id:
          type: string
        keys:
          type: array
          items: {type: string}
        offsetId:
          type: string
        resent:
          type: string
          format: date-time
        tag:
          type: string
        topic:
          type: string
    DeadLetterPage:
      type: object
      required: [letters]
      properties:
        letters:
          type: array
          items: {$ref: '#/components/schemas/DeadLetter'}
        next:
          type: string
    Failure:
      type: object
      required: [code, message, reason]
      properties:
        code:
          type: string
        message:
          type: string
        reason:
          type: string
    Forecast:
      type: object
      required: [now, overdue, buckets]
      properties:
        buckets:
          type: array
          items: {$ref: '#/components/schemas/Bucket'}
        now:
          type: string
          format: date-time
        overdue:
          $ref: '#/components/schemas/Bucket'
    GroupLife:
      type: object
      required: [group, fate, ahead, failures]
      properties:
        ahead:
          type: integer
          format: int64
        detail:
          type: string
        died:
          type: string
          format: date-time
        failures:
          type: integer
          format: int64
        fate:
          type: string
        group:
          type: string
        nextRetry:
          type: string
          format: date-time
        obstacle:
          type: string
        resent:
          type: string
          format: date-time
        since:
          type: string
          format: date-time
    GroupReport:
      type: object
      required: [name, "on", broadcast, members, topics, behind, inFlight, deadLetters, resent, dropped, maxRetries, limitsPulls, fifo, redelivered]
      properties:
        behind:
          type: integer
          format: int64
        broadcast:
          type: boolean
        deadLetters:
          type: integer
          format: int64
        delays:
          type: string
        dropped:
          type: integer
          format: int64
        fifo:
          type: boolean
        inFlight:
          type: integer
          format: int64
        limitsPulls:
          type: boolean
        maxRetries:
          type: integer
          format: int64
        members:
          type: array
          items: {$ref: '#/components/schemas/MemberReport'}
        name:
          type: string
        oldest:
          type: string
          format: date-time
        "on":
          type: boolean
        reason:
          type: string
        redelivered:
          type: integer
          format: int64
        resent:
          type: integer
          format: int64
        topics:
          type: array
          items: {$ref: '#/components/schemas/TopicLag'}
        webhook:
          $ref: '#/components/schemas/WebhookReport'
    Lateness:
      type: object
      required: [count, p50Millis, p99Millis, maxMillis]
      properties:
        count:
          type: integer
          format: int64
        maxMillis:
          type: number
        p50Millis:
          type: number
        p99Millis:
          type: number
    Leased:
      type: object
      required: [id, topic, attempt, receipt]
      properties:
        attempt:
          type: integer
          format: int64
        body:
          type: string
        bodyBase64:
          type: string
          format: byte
        born:
          type: string
          format: date-time
        due:
          type: string
          format: date-time
        id:
          type: string
        keys:
          type: array
          items: {type: string}
        properties:
          type: object
          additionalProperties: {type: string}
        receipt:
          type: string
        tag:
          type: string
        topic:
          type: string
    LetterSelection:
      type: object
      properties:
        all:
          type: boolean
        ids:
          type: array
          items: {type: string}
    LevelStatus:
      type: object
      required: [level, delay, pending, delivered, cancelled]
      properties:
        cancelled:
          type: integer
          format: int64
        delay:
          type: string
        delivered:
          type: integer
          format: int64
        level:
          type: integer
          format: int64
        nextDue:
          type: string
          format: date-time
        pending:
          type: integer
          format: int64
    Life:
      type: object
      required: [id, offsetId, topic, state, lateMillis, queue, offset, groups]
      properties:
        accepted:
          type: string
          format: date-time
        born:
          type: string
          format: date-time
        broker:
          type: string
        cancelled:
          type: string
          format: date-time
        delivered:
          type: string
          format: date-time
        due:
          type: string
          format: date-time
        fate:
          type: string
        groups:
          type: array
          items: {$ref: '#/components/schemas/GroupLife'}
        hold:
          type: string
        id:
          type: string
        keys:
          type: array
          items: {type: string}
        lateMillis:
          type: integer
          format: int64
        offset:
          type: integer
          format: int64
        offsetId:
          type: string
        queue:
          type: integer
          format: int64
        state:
          type: string
        summary:
          type: string
        tag:
          type: string
        topic:
          type: string
    LifePage:
      type: object
      required: [lives]
      properties:
        lives:
          type: array
          items: {$ref: '#/components/schemas/Life'}
        next:
          type: string
    MaxAgeBody:
      type: object
      properties:
        age:
          type: string
    MemberReport:
      type: object
      required: [clientId]
      properties:
        address:
          type: string
        clientId:
          type: string
    MoveBody:
      type: object
      properties:
        after:
          type: string
        at:
          type: string
          format: date-time
        id:
          type: string
        key:
          type: string
    NewMessage:
      type: object
      properties:
        after:
          type: string
        at:
          type: string
        body: {}
        bodyBase64:
          type: string
          format: byte
        idempotencyKey:
          type: string
        keys:
          type: array
          items: {type: string}
        level:
          type: integer
          format: int64
        orderKey:
          type: string
        properties:
          type: object
          additionalProperties: {}
        replace:
          type: string
        tag:
          type: string
    NodeStatus:
      type: object
      required: [id, broker, address, role, reachable, draining, appliedIndex, release, lowestVersion, highestVersion]
      properties:
        address:
          type: string
        appliedIndex:
          type: integer
          format: int64
        broker:
          type: string
        draining:
          type: boolean
        highestVersion:
          type: integer
          format: int64
        id:
          type: string
        lowestVersion:
          type: integer
          format: int64
        reachable:
          type: boolean
        release:
          type: string
        role:
          type: string
    PauseBody:
      type: object
      properties:
        paused:
          type: boolean
    PendingMessage:
      type: object
      required: [topic, id, offsetId, state, due, queue, bodyBytes]
      properties:
        bodyBytes:
          type: integer
          format: int64
        due:
          type: string
          format: date-time
        id:
          type: string
        keys:
          type: array
          items: {type: string}
        level:
          type: integer
          format: int64
        offsetId:
          type: string
        queue:
          type: integer
          format: int64
        state:
          type: string
        tag:
          type: string
        topic:
          type: string
    PendingPage:
      type: object
      required: [messages]
      properties:
        messages:
          type: array
          items: {$ref: '#/components/schemas/PendingMessage'}
        next:
          type: string
    PolicyChange:
      type: object
      properties:
        attempts:
          type: integer
          format: int64
        delays:
          type: string
        fifo:
          type: boolean
        reset:
          type: boolean
    QueueLag:
      type: object
      required: [id, offset, max, behind, inFlight]
      properties:
        behind:
          type: integer
          format: int64
        broker:
          type: string
        id:
          type: integer
          format: int64
        inFlight:
          type: integer
          format: int64
        max:
          type: integer
          format: int64
        offset:
          type: integer
          format: int64
        oldest:
          type: string
          format: date-time
    QueueReport:
      type: object
      required: [id, min, max]
      properties:
        broker:
          type: string
        id:
          type: integer
          format: int64
        lastStored:
          type: string
          format: date-time
        max:
          type: integer
          format: int64
        min:
          type: integer
          format: int64
    ReceiveBody:
      type: object
      properties:
        group:
          type: string
        invisible:
          type: string
        max:
          type: integer
          format: int64
        sql:
          type: string
        tags:
          type: string
        wait:
          type: string
    Received:
      type: object
      required: [messages]
      properties:
        messages:
          type: array
          items: {$ref: '#/components/schemas/Leased'}
    ReleaseRateBody:
      type: object
      properties:
        perSecond:
          type: integer
          format: int64
    ResendBody:
      type: object
      properties:
        id:
          type: string
    Resent:
      type: object
      required: [sent]
      properties:
        sent:
          type: boolean
    ResetBody:
      type: object
      properties:
        to:
          type: string
        topic:
          type: string
    Retried:
      type: object
      required: [deadLetter, delayMillis]
      properties:
        deadLetter:
          type: boolean
        delayMillis:
          type: integer
          format: int64
    RetryBody:
      type: object
      properties:
        after:
          type: string
        receipt:
          type: string
    Rights:
      type: object
      properties:
        admin:
          type: boolean
        adminGroups:
          type: array
          items: {type: string}
        adminTopics:
          type: array
          items: {type: string}
        consume:
          type: array
          items: {type: string}
        groups:
          type: array
          items: {type: string}
        monitor:
          type: boolean
        send:
          type: array
          items: {type: string}
    Sample:
      type: object
      required: [at, accepted, delivered, pulled, lateness]
      properties:
        accepted:
          type: number
        at:
          type: string
          format: date-time
        delivered:
          type: number
        lateness:
          $ref: '#/components/schemas/Lateness'
        pulled:
          type: number
    ScheduleBody:
      type: object
      properties:
        body:
          type: string
        bodyBase64:
          type: string
          format: byte
        count:
          type: integer
          format: int64
        cron:
          type: string
        end:
          type: string
          format: date-time
        every:
          type: string
        keys:
          type: array
          items: {type: string}
        missed:
          type: string
        name:
          type: string
        properties:
          type: object
          additionalProperties: {type: string}
        start:
          type: string
          format: date-time
        tag:
          type: string
        topic:
          type: string
        zone:
          type: string
    SchedulePage:
      type: object
      required: [schedules]
      properties:
        next:
          type: string
        schedules:
          type: array
          items: {$ref: '#/components/schemas/ScheduleReport'}
    ScheduleReceipt:
      type: object
      required: [id]
      properties:
        id:
          type: string
    ScheduleReport:
      type: object
      required: [name, topic, broker, state, created, sent, skipped]
      properties:
        bodyBase64:
          type: string
          format: byte
        broker:
          type: string
        count:
          type: integer
          format: int64
        created:
          type: string
          format: date-time
        cron:
          type: string
        end:
          type: string
          format: date-time
        every:
          type: string
        keys:
          type: array
          items: {type: string}
        last:
          type: string
          format: date-time
        missed:
          type: string
        name:
          type: string
        next:
          type: array
          items: {type: string, format: date-time}
        properties:
          type: object
          additionalProperties: {type: string}
        reason:
          type: string
        sent:
          type: integer
          format: int64
        skipped:
          type: integer
          format: int64
        start:
          type: string
          format: date-time
        state:
          type: string
        tag:
          type: string
        topic:
          type: string
        zone:
          type: string
    Selection:
      type: object
      properties:
        id:
          type: string
        key:
          type: string
    Sent:
      type: object
      required: [messages, broker, queue]
      properties:
        broker:
          type: string
        messages:
          type: array
          items: {$ref: '#/components/schemas/Stored'}
        queue:
          type: integer
          format: int64
        replaced:
          type: integer
          format: int64
    Session:
      type: object
      required: [rights]
      properties:
        rights:
          $ref: '#/components/schemas/Rights'
        user:
          type: string
    Status:
      type: object
      required: [nodeId, clusterId, leaderId, brokerName, brokers, ready, version, versionLimit, releasesHeld, limited, appliedIndex, commitLogBytes, trimmedBytes, sweptBytes, nodes, levels, timers, unread, warnings]
      properties:
        appliedIndex:
          type: integer
          format: int64
        brokerName:
          type: string
        brokers:
          type: array
          items: {$ref: '#/components/schemas/BrokerStatus'}
        clusterId:
          type: string
        commitLogBytes:
          type: integer
          format: int64
        leaderId:
          type: string
        levels:
          type: array
          items: {$ref: '#/components/schemas/LevelStatus'}
        limited:
          type: boolean
        nodeId:
          type: string
        nodes:
          type: array
          items: {$ref: '#/components/schemas/NodeStatus'}
        ready:
          type: boolean
        releasesHeld:
          type: boolean
        sweptBytes:
          type: integer
          format: int64
        timers:
          $ref: '#/components/schemas/Backlog'
        trimmedBytes:
          type: integer
          format: int64
        unread:
          type: array
          items: {$ref: '#/components/schemas/Unread'}
        version:
          type: integer
          format: int64
        versionLimit:
          type: integer
          format: int64
        warnings:
          type: array
          items: {type: string}
    Stored:
      type: object
      required: [id, offsetId]
      properties:
        due:
          type: string
          format: date-time
        id:
          type: string
        offsetId:
          type: string
    SwitchBody:
      type: object
      properties:
        "on":
          type: boolean
    TextScheduleReport:
      type: object
      required: [name, topic, broker, state, created, sent, skipped]
      properties:
        body:
          type: string
        bodyBase64:
          type: string
          format: byte
        broker:
          type: string
        count:
          type: integer
          format: int64
        created:
          type: string
          format: date-time
        cron:
          type: string
        end:
          type: string
          format: date-time
        every:
          type: string
        keys:
          type: array
          items: {type: string}
        last:
          type: string
          format: date-time
        missed:
          type: string
        name:
          type: string
        next:
          type: array
          items: {type: string, format: date-time}
        properties:
          type: object
          additionalProperties: {type: string}
        reason:
          type: string
        sent:
          type: integer
          format: int64
        skipped:
          type: integer
          format: int64
        start:
          type: string
          format: date-time
        state:
          type: string
        tag:
          type: string
        topic:
          type: string
        zone:
          type: string
    TopicLag:
      type: object
      required: [topic, leased, behind, inFlight]
      properties:
        behind:
          type: integer
          format: int64
        filter:
          type: string
        inFlight:
          type: integer
          format: int64
        leased:
          type: boolean
        oldest:
          type: string
          format: date-time
        queues:
          type: array
          items: {$ref: '#/components/schemas/QueueLag'}
        topic:
          type: string
    TopicReport:
      type: object
      required: [name, queueCount, readable, writable, messages, total, pending, groups, maxAgeMillis, paused, releaseRate]
      properties:
        groups:
          type: array
          items: {type: string}
        maxAgeMillis:
          type: integer
          format: int64
        messages:
          type: integer
          format: int64
        name:
          type: string
        nextDue:
          type: string
          format: date-time
        paused:
          type: boolean
        pending:
          type: integer
          format: int64
        queueCount:
          type: integer
          format: int64
        queues:
          type: array
          items: {$ref: '#/components/schemas/QueueReport'}
        readable:
          type: boolean
        releaseRate:
          type: integer
          format: int64
        total:
          type: integer
          format: int64
        unread:
          type: integer
          format: int64
        writable:
          type: boolean
    Unread:
      type: object
      required: [group, topic, deadLetters, messages, bytes, oldest, expired]
      properties:
        bytes:
          type: integer
          format: int64
        deadLetters:
          type: boolean
        expired:
          type: boolean
        group:
          type: string
        messages:
          type: integer
          format: int64
        oldest:
          type: string
          format: date-time
        topic:
          type: string
    UnsubscribeBody:
      type: object
      properties:
        topic:
          type: string
    VersionLimitBody:
      type: object
      properties:
        version:
          type: integer
          format: int64
    WebhookBody:
      type: object
      properties:
        concurrency:
          type: integer
          format: int64
        secret:
          type: string
        timeout:
          type: string
        topic:
          type: string
        url:
          type: string
    WebhookReport:
      type: object
      required: [topic, origin, timeoutMillis, concurrency]
      properties:
        concurrency:
          type: integer
          format: int64
        failure:
          type: string
        origin:
          type: string
        timeoutMillis:
          type: integer
          format: int64
        topic:
          type: string
    WebhookSet:
      type: object
      properties:
        secret:
          type: string
