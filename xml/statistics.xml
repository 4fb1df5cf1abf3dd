<?xml version="1.0" encoding="UTF-8"?>
<!--
  Sets that need no OA unit and no privilege. STAT numbers are enum oa_statistic. The display
  names are those of Mesa's query, which clients look up.
-->
<metrics>
  <set symbol_name="Time" chipset="all portable" abstract="true">
    <counter symbol_name="GpuTime" name="GPU Time Elapsed"
             description="Time on the GPU between the start and the end of the measurement."
             data_type="uint64" units="ns" semantic_type="duration"
             equation="GPU_TIME 0 READ 1000000000 UMUL $GpuTimestampFrequency UDIV"/>
  </set>

  <set symbol_name="Stages" chipset="all portable" abstract="true">
    <counter symbol_name="IaVertices" name="N vertices submitted"
             description="Vertices that the input assembler read."
             data_type="uint64" units="vertices" semantic_type="event"
             equation="STAT 0 READ"/>
    <counter symbol_name="IaPrimitives" name="N primitives submitted"
             description="Primitives that the input assembler put together."
             data_type="uint64" units="primitives" semantic_type="event"
             equation="STAT 1 READ"/>
    <counter symbol_name="VsInvocations" name="N vertex shader invocations"
             description="Runs of the vertex shader."
             data_type="uint64" units="invocations" semantic_type="event"
             equation="STAT 2 READ"/>
    <counter symbol_name="HsInvocations" name="N TCS shader invocations"
             description="Patches that the tessellation control shader ran on."
             data_type="uint64" units="invocations" semantic_type="event"
             equation="STAT 3 READ"/>
    <counter symbol_name="DsInvocations" name="N TES shader invocations"
             description="Runs of the tessellation evaluation shader."
             data_type="uint64" units="invocations" semantic_type="event"
             equation="STAT 4 READ"/>
    <counter symbol_name="GsInvocations" name="N geometry shader invocations"
             description="Runs of the geometry shader."
             data_type="uint64" units="invocations" semantic_type="event"
             equation="STAT 5 READ"/>
    <counter symbol_name="GsPrimitives" name="N geometry shader primitives emitted"
             description="Primitives that the geometry shader put out."
             data_type="uint64" units="primitives" semantic_type="event"
             equation="STAT 6 READ"/>
    <counter symbol_name="ClipperInvocations" name="N primitives entering clipping"
             description="Primitives that reached the clipper."
             data_type="uint64" units="primitives" semantic_type="event"
             equation="STAT 7 READ"/>
    <counter symbol_name="ClipperPrimitives" name="N primitives leaving clipping"
             description="Primitives that the clipper put out."
             data_type="uint64" units="primitives" semantic_type="event"
             equation="STAT 8 READ"/>
    <counter symbol_name="PsInvocations" name="N fragment shader invocations"
             description="Runs of the fragment shader."
             data_type="uint64" units="invocations" semantic_type="event"
             equation="STAT 9 READ"/>
    <counter symbol_name="CsInvocations" name="N compute shader invocations"
             description="Runs of the compute shader."
             data_type="uint64" units="invocations" semantic_type="event"
             equation="STAT 11 READ"/>
  </set>

  <set symbol_name="Stages" chipset="gen75 gen8" extends="Stages" abstract="true">
    <!-- These count each fragment four times (WaDividePSInvocationCountBy4). -->
    <counter symbol_name="PsInvocations" name="N fragment shader invocations"
             description="Runs of the fragment shader."
             data_type="uint64" units="invocations" semantic_type="event"
             equation="STAT 9 READ 4 UDIV"/>
  </set>

  <set symbol_name="Portable" name="Portable" chipset="portable" extends="Time Stages"/>

  <set symbol_name="PipelineStatistics" name="Pipeline Statistics Registers" chipset="all"
       extends="Time Stages">
    <counter symbol_name="SamplesPassed" name="N z-pass fragments"
             description="Samples that passed the depth and stencil tests."
             data_type="uint64" units="samples" semantic_type="event"
             equation="STAT 10 READ"/>
    <counter symbol_name="SoPrimitivesNeeded0" name="SO_PRIM_STORAGE_NEEDED (Stream 0)"
             description="Primitives sent to transform feedback stream 0."
             data_type="uint64" units="primitives" semantic_type="event"
             equation="STAT 12 READ"/>
    <counter symbol_name="SoPrimitivesNeeded1" name="SO_PRIM_STORAGE_NEEDED (Stream 1)"
             description="Primitives sent to transform feedback stream 1."
             data_type="uint64" units="primitives" semantic_type="event"
             equation="STAT 13 READ"/>
    <counter symbol_name="SoPrimitivesNeeded2" name="SO_PRIM_STORAGE_NEEDED (Stream 2)"
             description="Primitives sent to transform feedback stream 2."
             data_type="uint64" units="primitives" semantic_type="event"
             equation="STAT 14 READ"/>
    <counter symbol_name="SoPrimitivesNeeded3" name="SO_PRIM_STORAGE_NEEDED (Stream 3)"
             description="Primitives sent to transform feedback stream 3."
             data_type="uint64" units="primitives" semantic_type="event"
             equation="STAT 15 READ"/>
    <counter symbol_name="SoPrimitivesWritten0" name="SO_NUM_PRIMS_WRITTEN (Stream 0)"
             description="Primitives that fitted the buffers of transform feedback stream 0."
             data_type="uint64" units="primitives" semantic_type="event"
             equation="STAT 16 READ"/>
    <counter symbol_name="SoPrimitivesWritten1" name="SO_NUM_PRIMS_WRITTEN (Stream 1)"
             description="Primitives that fitted the buffers of transform feedback stream 1."
             data_type="uint64" units="primitives" semantic_type="event"
             equation="STAT 17 READ"/>
    <counter symbol_name="SoPrimitivesWritten2" name="SO_NUM_PRIMS_WRITTEN (Stream 2)"
             description="Primitives that fitted the buffers of transform feedback stream 2."
             data_type="uint64" units="primitives" semantic_type="event"
             equation="STAT 18 READ"/>
    <counter symbol_name="SoPrimitivesWritten3" name="SO_NUM_PRIMS_WRITTEN (Stream 3)"
             description="Primitives that fitted the buffers of transform feedback stream 3."
             data_type="uint64" units="primitives" semantic_type="event"
             equation="STAT 19 READ"/>
  </set>
</metrics>
