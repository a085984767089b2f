<?xml version="1.0" encoding="UTF-8"?>
<!-- Sends the 5.x client's warnings to the driver's log, which a failed test shows. -->
<configuration>
  <appender name="console" class="org.apache.rocketmq.logging.ch.qos.logback.core.ConsoleAppender">
    <encoder>
      <pattern>%level %logger %message%n</pattern>
    </encoder>
  </appender>
  <root level="WARN">
    <appender-ref ref="console"/>
  </root>
</configuration>
