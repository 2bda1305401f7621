; ModuleID = 'dot.c'
source_filename = "dot.c"
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-pc-linux-gnu"

; Function Attrs: nofree norecurse nosync nounwind memory(argmem: read) uwtable
define dso_local i32 @dot(ptr nocapture noundef readonly %0, ptr nocapture noundef readonly %1) local_unnamed_addr #0 !dbg !10 {
    #dbg_value(ptr %0, !17, !DIExpression(), !22)
    #dbg_value(ptr %1, !18, !DIExpression(), !22)
    #dbg_value(i32 0, !19, !DIExpression(), !22)
    #dbg_value(i32 0, !20, !DIExpression(), !23)
  br label %4, !dbg !24

3:                                                ; preds = %4
  ret i32 %12, !dbg !25

4:                                                ; preds = %2, %4
  %5 = phi i64 [ 0, %2 ], [ %13, %4 ]
  %6 = phi i32 [ 0, %2 ], [ %12, %4 ]
    #dbg_value(i64 %5, !20, !DIExpression(), !23)
    #dbg_value(i32 %6, !19, !DIExpression(), !22)
  %7 = getelementptr inbounds i32, ptr %0, i64 %5, !dbg !26
  %8 = load i32, ptr %7, align 4, !dbg !26, !tbaa !28
  %9 = getelementptr inbounds i32, ptr %1, i64 %5, !dbg !32
  %10 = load i32, ptr %9, align 4, !dbg !32, !tbaa !28
  %11 = mul nsw i32 %10, %8, !dbg !33
  %12 = add nsw i32 %11, %6, !dbg !34
    #dbg_value(i32 %12, !19, !DIExpression(), !22)
  %13 = add nuw nsw i64 %5, 1, !dbg !35
    #dbg_value(i64 %13, !20, !DIExpression(), !23)
  %14 = icmp eq i64 %13, 512, !dbg !36
  br i1 %14, label %3, label %4, !dbg !24, !llvm.loop !37
}

attributes #0 = { nofree norecurse nosync nounwind memory(argmem: read) uwtable "min-legal-vector-width"="0" "no-trapping-math"="true" "stack-protector-buffer-size"="8" "target-cpu"="x86-64" "target-features"="+cmov,+cx8,+fxsr,+mmx,+sse,+sse2,+x87" "tune-cpu"="generic" }

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2, !3, !4, !5, !6, !7, !8}
!llvm.ident = !{!9}

!0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !1, producer: "Debian clang version 19.1.7 (3~deb12u1)", isOptimized: true, runtimeVersion: 0, emissionKind: FullDebug, splitDebugInlining: false, nameTableKind: None)
!1 = !DIFile(filename: "dot.c", directory: ".", checksumkind: CSK_MD5, checksum: "6bb38b3d6aec3ec2897c7a4c3441eee6")
!2 = !{i32 7, !"Dwarf Version", i32 5}
!3 = !{i32 2, !"Debug Info Version", i32 3}
!4 = !{i32 1, !"wchar_size", i32 4}
!5 = !{i32 8, !"PIC Level", i32 2}
!6 = !{i32 7, !"PIE Level", i32 2}
!7 = !{i32 7, !"uwtable", i32 2}
!8 = !{i32 7, !"debug-info-assignment-tracking", i1 true}
!9 = !{!"Debian clang version 19.1.7 (3~deb12u1)"}
!10 = distinct !DISubprogram(name: "dot", scope: !1, file: !1, line: 5, type: !11, scopeLine: 5, flags: DIFlagPrototyped | DIFlagAllCallsDescribed, spFlags: DISPFlagDefinition | DISPFlagOptimized, unit: !0, retainedNodes: !16)
!11 = !DISubroutineType(types: !12)
!12 = !{!13, !14, !14}
!13 = !DIBasicType(name: "int", size: 32, encoding: DW_ATE_signed)
!14 = !DIDerivedType(tag: DW_TAG_pointer_type, baseType: !15, size: 64)
!15 = !DIDerivedType(tag: DW_TAG_const_type, baseType: !13)
!16 = !{!17, !18, !19, !20}
!17 = !DILocalVariable(name: "a", arg: 1, scope: !10, file: !1, line: 5, type: !14)
!18 = !DILocalVariable(name: "b", arg: 2, scope: !10, file: !1, line: 5, type: !14)
!19 = !DILocalVariable(name: "sum", scope: !10, file: !1, line: 6, type: !13)
!20 = !DILocalVariable(name: "i", scope: !21, file: !1, line: 7, type: !13)
!21 = distinct !DILexicalBlock(scope: !10, file: !1, line: 7, column: 3)
!22 = !DILocation(line: 0, scope: !10)
!23 = !DILocation(line: 0, scope: !21)
!24 = !DILocation(line: 7, column: 3, scope: !21)
!25 = !DILocation(line: 9, column: 3, scope: !10)
!26 = !DILocation(line: 8, column: 12, scope: !27)
!27 = distinct !DILexicalBlock(scope: !21, file: !1, line: 7, column: 3)
!28 = !{!29, !29, i64 0}
!29 = !{!"int", !30, i64 0}
!30 = !{!"omnipotent char", !31, i64 0}
!31 = !{!"Simple C/C++ TBAA"}
!32 = !DILocation(line: 8, column: 19, scope: !27)
!33 = !DILocation(line: 8, column: 17, scope: !27)
!34 = !DILocation(line: 8, column: 9, scope: !27)
!35 = !DILocation(line: 7, column: 29, scope: !27)
!36 = !DILocation(line: 7, column: 21, scope: !27)
!37 = distinct !{!37, !24, !38, !39, !40}
!38 = !DILocation(line: 8, column: 22, scope: !21)
!39 = !{!"llvm.loop.mustprogress"}
!40 = !{!"llvm.loop.unroll.disable"}
