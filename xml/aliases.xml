<?xml version="1.0" encoding="UTF-8"?>
<!--
  Counters that Intel renamed between generations. Any name on a line finds the counter on every
  GPU that has it. Names share a line only if meaning and unit are the same.
-->
<metrics>
  <alias names="GpuBusy GPU_BUSY"/>
  <alias names="EuActive XveActive XVE_ACTIVE"/>
  <alias names="EuStall XveStall XVE_STALL"/>
  <alias names="EuThreadOccupancy XveThreadOccupancy XVE_THREADS_OCCUPANCY_ALL"/>
  <alias names="GtiReadThroughput GPU_MEMORY_BYTE_READ"/>
  <alias names="GtiWriteThroughput GPU_MEMORY_BYTE_WRITE"/>
  <alias names="SlmBytesRead SLM_BYTE_READ"/>
  <alias names="SlmBytesWritten SLM_BYTE_WRITE"/>
  <alias names="ShaderAtomics XVE_ATOMIC_ACCESS_COUNT"/>
  <alias names="ShaderBarriers XVE_BARRIER_MESSAGE_COUNT"/>
  <alias names="IaVertices IA_VERTEX"/>
  <alias names="IaPrimitives IA_PRIMITIVE"/>
</metrics>
