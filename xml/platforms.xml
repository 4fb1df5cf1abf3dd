<?xml version="1.0" encoding="UTF-8"?>
<!--
  The GPUs that perfquery knows, named as Intel's metric files are. The first platform whose
  PCI ids and max_eus fit a GPU is its platform. Generations are rows in
  src/oa-metrics/generation.c.
-->
<metrics>
  <platform name="hsw" title="Haswell"
            generation="gen75" threads_per_eu="7" llc="true"
            pci_ids="0402 0406 040a 040b 040e 0412 0416 041a 041b 041e 0422 0426 042a 042b 042e
                     0a02 0a06 0a0a 0a0b 0a0e 0a12 0a16 0a1a 0a1b 0a1e 0a22 0a26 0a2a 0a2b 0a2e
                     0c02 0c06 0c0a 0c0b 0c0e 0c12 0c16 0c1a 0c1b 0c1e 0c22 0c26 0c2a 0c2b 0c2e
                     0d02 0d06 0d0a 0d0b 0d0e 0d12 0d16 0d1a 0d1b 0d1e 0d22 0d26 0d2a 0d2b 0d2e"/>
  <platform name="bdw" title="Broadwell"
            generation="gen8" threads_per_eu="7" llc="true"
            pci_ids="1602 1606 160a 160b 160d 160e 1612 1616 161a 161b 161d 161e 1622 1626 162a
                     162b 162d 162e"/>
  <platform name="chv" title="Cherryview"
            generation="gen8" threads_per_eu="7"
            pci_ids="22b0 22b1 22b2 22b3"/>
  <platform name="sklgt2" title="Skylake GT2"
            generation="gen9" threads_per_eu="7" llc="true"
            pci_ids="1912 1913 1915 1916 1917 191a 191b 191d 191e 1921"/>
  <platform name="sklgt3" title="Skylake GT3"
            generation="gen9" threads_per_eu="7" llc="true"
            pci_ids="1923 1926 1927 192b 192d"/>
  <platform name="sklgt4" title="Skylake GT4"
            generation="gen9" threads_per_eu="7" llc="true"
            pci_ids="192a 1932 193a 193b 193d"/>
  <platform name="bxt" title="Broxton"
            generation="gen9" threads_per_eu="6"
            pci_ids="0a84 1a84 1a85 5a84 5a85"/>
  <platform name="kblgt2" title="Kaby Lake GT2"
            generation="gen9" threads_per_eu="7" llc="true"
            pci_ids="5912 5916 5917 591a 591b 591c 591d 591e 5921 87c0"/>
  <platform name="kblgt3" title="Kaby Lake GT3"
            generation="gen9" threads_per_eu="7" llc="true"
            pci_ids="5923 5926 5927"/>
  <platform name="glk" title="Gemini Lake"
            generation="gen9" threads_per_eu="6"
            pci_ids="3184 3185"/>
  <platform name="cflgt2" title="Coffee Lake and Comet Lake GT2"
            generation="gen9" threads_per_eu="7" llc="true"
            pci_ids="3e91 3e92 3e94 3e96 3e98 3e9a 3e9b 3ea0 3ea3 3ea9 87ca 9b41 9bc0 9bc2 9bc4
                     9bc5 9bc6 9bc8 9bca 9bcb 9bcc 9be6 9bf6"/>
  <platform name="cflgt3" title="Coffee Lake GT3"
            generation="gen9" threads_per_eu="7" llc="true"
            pci_ids="3ea2 3ea5 3ea6 3ea7 3ea8"/>
  <platform name="icl" title="Ice Lake"
            generation="gen11" threads_per_eu="7" llc="true"
            pci_ids="8a50 8a51 8a52 8a53 8a54 8a56 8a57 8a58 8a59 8a5a 8a5b 8a5c 8a5d 8a70
                     8a71"/>
  <platform name="ehl" title="Elkhart Lake and Jasper Lake"
            generation="gen11" threads_per_eu="7" llc="true"
            pci_ids="4541 4551 4555 4557 4570 4571 4e51 4e55 4e57 4e61 4e71"/>
  <platform name="tglgt1" title="Tiger Lake GT1"
            generation="gen12" threads_per_eu="7" llc="true"
            pci_ids="9a60 9a68 9a70"/>
  <platform name="tglgt2" title="Tiger Lake GT2"
            generation="gen12" threads_per_eu="7" llc="true"
            pci_ids="9a40 9a49 9a59 9a78 9ac0 9ac9 9ad9 9af8"/>
  <platform name="rkl" title="Rocket Lake"
            generation="gen12" threads_per_eu="7" llc="true"
            pci_ids="4c80 4c8a 4c8b 4c8c 4c90 4c9a"/>
  <platform name="dg1" title="DG1"
            generation="gen12" threads_per_eu="7" discrete="true"
            pci_ids="4905 4906 4907 4908 4909"/>
  <platform name="adl" title="Alder Lake and Raptor Lake"
            generation="gen12" threads_per_eu="7" llc="true"
            pci_ids="4626 4628 462a 4680 4682 4688 468a 468b 4690 4692 4693 46a0 46a1 46a2 46a3
                     46a6 46a8 46aa 46b0 46b1 46b2 46b3 46c0 46c1 46c2 46c3 46d0 46d1 46d2 46d3
                     46d4 a720 a721 a780 a781 a782 a783 a788 a789 a78a a78b a7a0 a7a1 a7a8 a7a9
                     a7aa a7ab a7ac a7ad"/>
  <platform name="acmgt1" title="Alchemist G11 (DG2)"
            generation="gen125" threads_per_eu="8" discrete="true"
            pci_ids="5693 5694 5695 56a5 56a6 56b0 56b1 56ba 56bb 56bc 56bd 56c1"/>
  <platform name="acmgt2" title="Alchemist G12 (DG2)"
            generation="gen125" threads_per_eu="8" discrete="true"
            pci_ids="5696 5697 56a3 56a4 56b2 56b3"/>
  <platform name="acmgt3" title="Alchemist G10 (DG2)"
            generation="gen125" threads_per_eu="8" discrete="true"
            pci_ids="5690 5691 5692 56a0 56a1 56a2 56be 56bf 56c0 56c2"/>
  <platform name="mtlgt2" title="Meteor Lake GT2"
            generation="gen125" threads_per_eu="8" max_eus="64"
            pci_ids="7d40 7d45 7d55 7d60 7dd5"/>
  <platform name="mtlgt3" title="Meteor Lake GT3"
            generation="gen125" threads_per_eu="8"
            pci_ids="7d40 7d45 7d55 7d60 7dd5"/>
  <platform name="arlgt1" title="Arrow Lake GT1"
            generation="gen125" threads_per_eu="8" max_eus="64"
            pci_ids="7d41 7d51 7d67 7dd1 b640"/>
  <platform name="arlgt2" title="Arrow Lake GT2"
            generation="gen125" threads_per_eu="8"
            pci_ids="7d41 7d51 7d67 7dd1 b640"/>
  <platform name="lnl" title="Lunar Lake"
            generation="xe2" threads_per_eu="8"
            pci_ids="6420 64a0 64b0"/>
  <platform name="bmg" title="Battlemage"
            generation="xe2" threads_per_eu="8" discrete="true"
            pci_ids="e202 e209 e20b e20c e20d e210 e211 e212 e215 e216 e220 e221 e222 e223"/>
  <platform name="ptl" title="Panther Lake and Wildcat Lake"
            generation="xe3" threads_per_eu="10"
            pci_ids="b080 b081 b082 b083 b084 b085 b086 b087 b08f b090 b0a0 b0b0 fd80 fd81"/>

  <!-- Any GL driver, measured through its timer and statistics queries. -->
  <platform name="portable" title="Any OpenGL driver"/>
</metrics>
