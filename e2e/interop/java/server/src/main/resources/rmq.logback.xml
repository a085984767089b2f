<?xml version="1.0" encoding="UTF-8"?>
<!-- Replaces RocketMQ's dozens of log files, which take most of its start-up time. -->
<configuration>
  <appender name="console" class="org.apache.rocketmq.logging.ch.qos.logback.core.ConsoleAppender">
    <encoder>
      <pattern>%level %logger %message%n</pattern>
    </encoder>
  </appender>
  <root level="ERROR">
    <appender-ref ref="console"/>
  </root>
</configuration>
