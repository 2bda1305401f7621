; ModuleID = 'compact.c'
source_filename = "compact.c"
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-pc-linux-gnu"

; Function Attrs: nofree norecurse nosync nounwind memory(argmem: readwrite) uwtable
define dso_local i32 @compact(ptr nocapture noundef readonly %0, i32 noundef %1, ptr nocapture noundef writeonly %2) local_unnamed_addr #0 !dbg !10 {
    #dbg_value(ptr %0, !18, !DIExpression(), !24)
    #dbg_value(i32 %1, !19, !DIExpression(), !24)
    #dbg_value(ptr %2, !20, !DIExpression(), !24)
    #dbg_value(i32 0, !21, !DIExpression(), !24)
    #dbg_value(i32 0, !22, !DIExpression(), !25)
  br label %5, !dbg !26

4:                                                ; preds = %15
  ret i32 %16, !dbg !27

5:                                                ; preds = %3, %15
  %6 = phi i64 [ 0, %3 ], [ %17, %15 ]
  %7 = phi i32 [ 0, %3 ], [ %16, %15 ]
    #dbg_value(i64 %6, !22, !DIExpression(), !25)
    #dbg_value(i32 %7, !21, !DIExpression(), !24)
  %8 = getelementptr inbounds i32, ptr %0, i64 %6, !dbg !28
  %9 = load i32, ptr %8, align 4, !dbg !28, !tbaa !31
  %10 = icmp sgt i32 %9, %1, !dbg !35
  br i1 %10, label %11, label %15, !dbg !36

11:                                               ; preds = %5
  %12 = add nsw i32 %7, 1, !dbg !37
    #dbg_value(i32 %12, !21, !DIExpression(), !24)
  %13 = sext i32 %7 to i64, !dbg !38
  %14 = getelementptr inbounds i32, ptr %2, i64 %13, !dbg !38
  store i32 %9, ptr %14, align 4, !dbg !39, !tbaa !31
  br label %15, !dbg !38

15:                                               ; preds = %5, %11
  %16 = phi i32 [ %12, %11 ], [ %7, %5 ], !dbg !24
    #dbg_value(i32 %16, !21, !DIExpression(), !24)
  %17 = add nuw nsw i64 %6, 1, !dbg !40
    #dbg_value(i64 %17, !22, !DIExpression(), !25)
  %18 = icmp eq i64 %17, 400, !dbg !41
  br i1 %18, label %4, label %5, !dbg !26, !llvm.loop !42
}

attributes #0 = { nofree norecurse nosync nounwind memory(argmem: readwrite) uwtable "min-legal-vector-width"="0" "no-trapping-math"="true" "stack-protector-buffer-size"="8" "target-cpu"="x86-64" "target-features"="+cmov,+cx8,+fxsr,+mmx,+sse,+sse2,+x87" "tune-cpu"="generic" }

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2, !3, !4, !5, !6, !7, !8}
!llvm.ident = !{!9}

!0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !1, producer: "Debian clang version 19.1.7 (3~deb12u1)", isOptimized: true, runtimeVersion: 0, emissionKind: FullDebug, splitDebugInlining: false, nameTableKind: None)
!1 = !DIFile(filename: "compact.c", directory: ".", checksumkind: CSK_MD5, checksum: "71d32149a64b10b54ce560d702f2c113")
!2 = !{i32 7, !"Dwarf Version", i32 5}
!3 = !{i32 2, !"Debug Info Version", i32 3}
!4 = !{i32 1, !"wchar_size", i32 4}
!5 = !{i32 8, !"PIC Level", i32 2}
!6 = !{i32 7, !"PIE Level", i32 2}
!7 = !{i32 7, !"uwtable", i32 2}
!8 = !{i32 7, !"debug-info-assignment-tracking", i1 true}
!9 = !{!"Debian clang version 19.1.7 (3~deb12u1)"}
!10 = distinct !DISubprogram(name: "compact", scope: !1, file: !1, line: 5, type: !11, scopeLine: 5, flags: DIFlagPrototyped | DIFlagAllCallsDescribed, spFlags: DISPFlagDefinition | DISPFlagOptimized, unit: !0, retainedNodes: !17)
!11 = !DISubroutineType(types: !12)
!12 = !{!13, !14, !13, !16}
!13 = !DIBasicType(name: "int", size: 32, encoding: DW_ATE_signed)
!14 = !DIDerivedType(tag: DW_TAG_pointer_type, baseType: !15, size: 64)
!15 = !DIDerivedType(tag: DW_TAG_const_type, baseType: !13)
!16 = !DIDerivedType(tag: DW_TAG_pointer_type, baseType: !13, size: 64)
!17 = !{!18, !19, !20, !21, !22}
!18 = !DILocalVariable(name: "in", arg: 1, scope: !10, file: !1, line: 5, type: !14)
!19 = !DILocalVariable(name: "threshold", arg: 2, scope: !10, file: !1, line: 5, type: !13)
!20 = !DILocalVariable(name: "out", arg: 3, scope: !10, file: !1, line: 5, type: !16)
!21 = !DILocalVariable(name: "kept", scope: !10, file: !1, line: 6, type: !13)
!22 = !DILocalVariable(name: "i", scope: !23, file: !1, line: 7, type: !13)
!23 = distinct !DILexicalBlock(scope: !10, file: !1, line: 7, column: 3)
!24 = !DILocation(line: 0, scope: !10)
!25 = !DILocation(line: 0, scope: !23)
!26 = !DILocation(line: 7, column: 3, scope: !23)
!27 = !DILocation(line: 10, column: 3, scope: !10)
!28 = !DILocation(line: 8, column: 9, scope: !29)
!29 = distinct !DILexicalBlock(scope: !30, file: !1, line: 8, column: 9)
!30 = distinct !DILexicalBlock(scope: !23, file: !1, line: 7, column: 3)
!31 = !{!32, !32, i64 0}
!32 = !{!"int", !33, i64 0}
!33 = !{!"omnipotent char", !34, i64 0}
!34 = !{!"Simple C/C++ TBAA"}
!35 = !DILocation(line: 8, column: 15, scope: !29)
!36 = !DILocation(line: 8, column: 9, scope: !30)
!37 = !DILocation(line: 9, column: 15, scope: !29)
!38 = !DILocation(line: 9, column: 7, scope: !29)
!39 = !DILocation(line: 9, column: 19, scope: !29)
!40 = !DILocation(line: 7, column: 29, scope: !30)
!41 = !DILocation(line: 7, column: 21, scope: !30)
!42 = distinct !{!42, !26, !43, !44, !45}
!43 = !DILocation(line: 9, column: 25, scope: !23)
!44 = !{!"llvm.loop.mustprogress"}
!45 = !{!"llvm.loop.unroll.disable"}
