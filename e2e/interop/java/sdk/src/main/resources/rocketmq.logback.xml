<?xml version="1.0" encoding="UTF-8"?>
<!-- Sends the SDK's warnings to the driver's log, which a failed test shows. -->
<configuration>
  <appender name="console" class="org.apache.rocketmq.shaded.ch.qos.logback.core.ConsoleAppender">
    <encoder>
      <pattern>%level %logger{0} %message %exception{0}%n</pattern>
    </encoder>
  </appender>
  <root level="WARN">
    <appender-ref ref="console"/>
  </root>
</configuration>
