<?xml version="1.0" encoding="UTF-8"?>
<!--
  The Core set of each generation: what every build offers, with or without Intel's sets. It
  holds only counters that mean the same under any signal routing. The kernel refuses a set
  with no registers, so each one loads at least a harmless one.
-->
<metrics>
  <set symbol_name="Core" name="Core counters" chipset="gen75" extends="Time Stages">
    <counter symbol_name="GpuCoreClocks" name="GPU Core Clocks"
             description="Cycles of the GPU core clock."
             data_type="uint64" units="cycles" semantic_type="event"
             equation="B 7 READ"/>
    <counter symbol_name="AvgGpuCoreFrequency" name="AVG GPU Core Frequency"
             description="Core clock cycles per second of GPU time."
             data_type="uint64" units="hz" semantic_type="event" max_equation="$GpuMaxFrequency"
             equation="$GpuCoreClocks 1000000000 UMUL $GpuTime UDIV"/>
    <counter symbol_name="GpuBusy" name="GPU Busy"
             description="Share of the time in which the render engine had commands to run."
             data_type="float" units="percent" semantic_type="duration" max_equation="100"
             equation="A 41 READ 100 UMUL $GpuCoreClocks FDIV"/>
    <counter symbol_name="EuActive" name="EU Active"
             description="Share of the time in which the average EU executed instructions."
             data_type="float" units="percent" semantic_type="duration" max_equation="100"
             equation="A 0 READ $EuCoresTotalCount UDIV 100 UMUL $GpuCoreClocks FDIV"/>
    <counter symbol_name="EuStall" name="EU Stall"
             description="Share of the time in which the average EU had threads, all of them waiting."
             data_type="float" units="percent" semantic_type="duration" max_equation="100"
             equation="A 1 READ $EuCoresTotalCount UDIV 100 UMUL $GpuCoreClocks FDIV"/>
    <counter symbol_name="VsThreads" name="VS Threads Dispatched"
             description="Hardware threads started for vertex shaders."
             data_type="uint64" units="threads" semantic_type="event"
             equation="A 5 READ"/>
    <counter symbol_name="HsThreads" name="TCS Threads Dispatched"
             description="Hardware threads started for tessellation control shaders."
             data_type="uint64" units="threads" semantic_type="event"
             equation="A 10 READ"/>
    <counter symbol_name="DsThreads" name="TES Threads Dispatched"
             description="Hardware threads started for tessellation evaluation shaders."
             data_type="uint64" units="threads" semantic_type="event"
             equation="A 15 READ"/>
    <counter symbol_name="GsThreads" name="GS Threads Dispatched"
             description="Hardware threads started for geometry shaders."
             data_type="uint64" units="threads" semantic_type="event"
             equation="A 25 READ"/>
    <counter symbol_name="PsThreads" name="FS Threads Dispatched"
             description="Hardware threads started for fragment shaders."
             data_type="uint64" units="threads" semantic_type="event"
             equation="A 30 READ"/>
    <counter symbol_name="CsThreads" name="CS Threads Dispatched"
             description="Hardware threads started for compute shaders."
             data_type="uint64" units="threads" semantic_type="event"
             equation="A 20 READ"/>
    <counter symbol_name="HiDepthTestFails" name="Early Hi-Depth Test Fails"
             description="Pixels that the hierarchical depth test dropped before shading."
             data_type="uint64" units="pixels" semantic_type="event"
             equation="A 33 READ"/>
    <counter symbol_name="EarlyDepthTestFails" name="Early Depth Test Fails"
             description="Pixels that the early depth test dropped before shading."
             data_type="uint64" units="pixels" semantic_type="event"
             equation="A 35 READ"/>
    <counter symbol_name="SamplesKilledInPs" name="Samples Killed in FS"
             description="Samples that fragment shaders discarded."
             data_type="uint64" units="pixels" semantic_type="event"
             equation="A 36 READ"/>
    <counter symbol_name="SamplesWritten" name="Samples Written"
             description="Samples written to render targets."
             data_type="uint64" units="pixels" semantic_type="event"
             equation="A 40 READ"/>
    <!-- Reports have no clock, so B7 counts a comparison that holds in every cycle. -->
    <register_config type="OA">
      <register address="0x2710" value="0x00000000"/>
      <register address="0x2714" value="0xF0800000"/>
      <register address="0x2720" value="0x00000000"/>
      <register address="0x2724" value="0xF0800000"/>
      <register address="0x2740" value="0x00000000"/>
      <register address="0x27A8" value="0x0007FFF3"/>
      <register address="0x27AC" value="0x0000FFFE"/>
    </register_config>
  </set>

  <set symbol_name="Clocks" chipset="gen8 gen9 gen11 gen12 gen125 xe2 xe3" extends="Time"
       abstract="true">
    <counter symbol_name="GpuCoreClocks" name="GPU Core Clocks"
             description="Cycles of the GPU core clock."
             data_type="uint64" units="cycles" semantic_type="event"
             equation="GPU_CLOCK 0 READ"/>
    <counter symbol_name="AvgGpuCoreFrequency" name="AVG GPU Core Frequency"
             description="Core clock cycles per second of GPU time."
             data_type="uint64" units="hz" semantic_type="event" max_equation="$GpuMaxFrequency"
             equation="$GpuCoreClocks 1000000000 UMUL $GpuTime UDIV"/>
  </set>

  <set symbol_name="FixedFunction" chipset="gen8 gen9 gen11 gen12 gen125" extends="Clocks"
       abstract="true">
    <counter symbol_name="GpuBusy" name="GPU Busy"
             description="Share of the time in which the render engine had commands to run."
             data_type="float" units="percent" semantic_type="duration" max_equation="100"
             equation="A 0 READ 100 UMUL $GpuCoreClocks FDIV"/>
    <counter symbol_name="VsThreads" name="VS Threads Dispatched"
             description="Hardware threads started for vertex shaders."
             data_type="uint64" units="threads" semantic_type="event"
             equation="A 1 READ"/>
    <counter symbol_name="HsThreads" name="TCS Threads Dispatched"
             description="Hardware threads started for tessellation control shaders."
             data_type="uint64" units="threads" semantic_type="event"
             equation="A 2 READ"/>
    <counter symbol_name="DsThreads" name="TES Threads Dispatched"
             description="Hardware threads started for tessellation evaluation shaders."
             data_type="uint64" units="threads" semantic_type="event"
             equation="A 3 READ"/>
    <counter symbol_name="GsThreads" name="GS Threads Dispatched"
             description="Hardware threads started for geometry shaders."
             data_type="uint64" units="threads" semantic_type="event"
             equation="A 5 READ"/>
    <counter symbol_name="PsThreads" name="FS Threads Dispatched"
             description="Hardware threads started for fragment shaders."
             data_type="uint64" units="threads" semantic_type="event"
             equation="A 6 READ"/>
    <counter symbol_name="CsThreads" name="CS Threads Dispatched"
             description="Hardware threads started for compute shaders."
             data_type="uint64" units="threads" semantic_type="event"
             equation="A 4 READ"/>
    <counter symbol_name="RasterizedPixels" name="Rasterized Pixels"
             description="Pixels that the rasterizer produced."
             data_type="uint64" units="pixels" semantic_type="event"
             equation="A 21 READ 4 UMUL"/>
    <counter symbol_name="HiDepthTestFails" name="Early Hi-Depth Test Fails"
             description="Pixels that the hierarchical depth test dropped before shading."
             data_type="uint64" units="pixels" semantic_type="event"
             equation="A 22 READ 4 UMUL"/>
    <counter symbol_name="EarlyDepthTestFails" name="Early Depth Test Fails"
             description="Pixels that the early depth test dropped before shading."
             data_type="uint64" units="pixels" semantic_type="event"
             equation="A 23 READ 4 UMUL"/>
    <counter symbol_name="SamplesKilledInPs" name="Samples Killed in FS"
             description="Samples that fragment shaders discarded."
             data_type="uint64" units="pixels" semantic_type="event"
             equation="A 24 READ 4 UMUL"/>
    <counter symbol_name="SamplesWritten" name="Samples Written"
             description="Samples written to render targets."
             data_type="uint64" units="pixels" semantic_type="event"
             equation="A 26 READ 4 UMUL"/>
    <counter symbol_name="SamplesBlended" name="Samples Blended"
             description="Samples blended into render targets."
             data_type="uint64" units="pixels" semantic_type="event"
             equation="A 27 READ 4 UMUL"/>
    <counter symbol_name="SamplerTexels" name="Sampler Texels"
             description="Texels that the samplers read."
             data_type="uint64" units="texels" semantic_type="event"
             equation="A 28 READ 4 UMUL"/>
    <counter symbol_name="ShaderMemoryAccesses" name="Shader Memory Accesses"
             description="Messages from shaders that read or wrote memory."
             data_type="uint64" units="messages" semantic_type="event"
             equation="A 32 READ"/>
    <counter symbol_name="ShaderAtomics" name="Shader Atomic Memory Accesses"
             description="Messages from shaders for atomic operations."
             data_type="uint64" units="messages" semantic_type="event"
             equation="A 34 READ"/>
    <counter symbol_name="ShaderBarriers" name="Shader Barrier Messages"
             description="Barrier messages from shaders."
             data_type="uint64" units="messages" semantic_type="event"
             equation="A 35 READ"/>
  </set>

  <set symbol_name="Core" name="Core counters" chipset="gen8 gen9 gen11"
       extends="FixedFunction Stages">
    <counter symbol_name="EuActive" name="EU Active"
             description="Share of the time in which the average EU executed instructions."
             data_type="float" units="percent" semantic_type="duration" max_equation="100"
             equation="A 7 READ $EuCoresTotalCount UDIV 100 UMUL $GpuCoreClocks FDIV"/>
    <register_config type="OA">
      <register address="0x2740" value="0x00000000"/>
    </register_config>
    <!-- A7 and A8 count the EU events that this register chooses: active, and stalled. -->
    <register_config type="FLEX">
      <register address="0xE458" value="0x00005004"/>
    </register_config>
  </set>

  <!-- Before Gen11, one of Intel's sets gives A8 another meaning. -->
  <set symbol_name="Core" name="Core counters" chipset="gen11" extends="Core">
    <counter symbol_name="EuStall" name="EU Stall"
             description="Share of the time in which the average EU had threads, all of them waiting."
             data_type="float" units="percent" semantic_type="duration" max_equation="100"
             equation="A 8 READ $EuCoresTotalCount UDIV 100 UMUL $GpuCoreClocks FDIV"/>
  </set>

  <!-- From Gen12 on, each set decides what the EU counters count. -->
  <set symbol_name="Core" name="Core counters" chipset="gen12 gen125"
       extends="FixedFunction Stages">
    <register_config type="OA">
      <register address="0xD920" value="0x00000000"/>
    </register_config>
  </set>

  <!-- From Xe2 on it decides that for every counter. -->
  <set symbol_name="Core" name="Core counters" chipset="xe2 xe3" extends="Clocks Stages">
    <register_config type="OA">
      <register address="0xD920" value="0x00000000"/>
    </register_config>
  </set>
</metrics>
