; ModuleID = 'spmv.c'
source_filename = "spmv.c"
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-pc-linux-gnu"

; Function Attrs: nofree norecurse nosync nounwind memory(argmem: readwrite) uwtable
define dso_local void @spmv(i32 noundef %0, ptr nocapture noundef readonly %1, ptr nocapture noundef readonly %2, ptr nocapture noundef readonly %3, ptr nocapture noundef readonly %4, ptr nocapture noundef %5) local_unnamed_addr #0 !dbg !10 {
    #dbg_value(i32 %0, !18, !DIExpression(), !26)
    #dbg_value(ptr %1, !19, !DIExpression(), !26)
    #dbg_value(ptr %2, !20, !DIExpression(), !26)
    #dbg_value(ptr %3, !21, !DIExpression(), !26)
    #dbg_value(ptr %4, !22, !DIExpression(), !26)
    #dbg_value(ptr %5, !23, !DIExpression(), !26)
    #dbg_value(i32 0, !24, !DIExpression(), !27)
  %7 = icmp sgt i32 %0, 0, !dbg !28
  br i1 %7, label %8, label %10, !dbg !30

8:                                                ; preds = %6
  %9 = zext nneg i32 %0 to i64, !dbg !28
  br label %11, !dbg !30

10:                                               ; preds = %11, %6
  ret void, !dbg !31

11:                                               ; preds = %8, %11
  %12 = phi i64 [ 0, %8 ], [ %27, %11 ]
    #dbg_value(i64 %12, !24, !DIExpression(), !27)
  %13 = getelementptr inbounds i32, ptr %1, i64 %12, !dbg !32
  %14 = load i32, ptr %13, align 4, !dbg !32, !tbaa !33
  %15 = getelementptr inbounds i32, ptr %3, i64 %12, !dbg !37
  %16 = load i32, ptr %15, align 4, !dbg !37, !tbaa !33
  %17 = sext i32 %16 to i64, !dbg !38
  %18 = getelementptr inbounds i32, ptr %4, i64 %17, !dbg !38
  %19 = load i32, ptr %18, align 4, !dbg !38, !tbaa !33
  %20 = mul nsw i32 %19, %14, !dbg !39
  %21 = getelementptr inbounds i32, ptr %2, i64 %12, !dbg !40
  %22 = load i32, ptr %21, align 4, !dbg !40, !tbaa !33
  %23 = sext i32 %22 to i64, !dbg !41
  %24 = getelementptr inbounds i32, ptr %5, i64 %23, !dbg !41
  %25 = load i32, ptr %24, align 4, !dbg !42, !tbaa !33
  %26 = add nsw i32 %25, %20, !dbg !42
  store i32 %26, ptr %24, align 4, !dbg !42, !tbaa !33
  %27 = add nuw nsw i64 %12, 1, !dbg !43
    #dbg_value(i64 %27, !24, !DIExpression(), !27)
  %28 = icmp eq i64 %27, %9, !dbg !28
  br i1 %28, label %10, label %11, !dbg !30, !llvm.loop !44
}

attributes #0 = { nofree norecurse nosync nounwind memory(argmem: readwrite) uwtable "min-legal-vector-width"="0" "no-trapping-math"="true" "stack-protector-buffer-size"="8" "target-cpu"="x86-64" "target-features"="+cmov,+cx8,+fxsr,+mmx,+sse,+sse2,+x87" "tune-cpu"="generic" }

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2, !3, !4, !5, !6, !7, !8}
!llvm.ident = !{!9}

!0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !1, producer: "Debian clang version 19.1.7 (3~deb12u1)", isOptimized: true, runtimeVersion: 0, emissionKind: FullDebug, splitDebugInlining: false, nameTableKind: None)
!1 = !DIFile(filename: "spmv.c", directory: ".", checksumkind: CSK_MD5, checksum: "49ba85832e2444e0726bfd3adac9ba78")
!2 = !{i32 7, !"Dwarf Version", i32 5}
!3 = !{i32 2, !"Debug Info Version", i32 3}
!4 = !{i32 1, !"wchar_size", i32 4}
!5 = !{i32 8, !"PIC Level", i32 2}
!6 = !{i32 7, !"PIE Level", i32 2}
!7 = !{i32 7, !"uwtable", i32 2}
!8 = !{i32 7, !"debug-info-assignment-tracking", i1 true}
!9 = !{!"Debian clang version 19.1.7 (3~deb12u1)"}
!10 = distinct !DISubprogram(name: "spmv", scope: !1, file: !1, line: 4, type: !11, scopeLine: 5, flags: DIFlagPrototyped | DIFlagAllCallsDescribed, spFlags: DISPFlagDefinition | DISPFlagOptimized, unit: !0, retainedNodes: !17)
!11 = !DISubroutineType(types: !12)
!12 = !{null, !13, !14, !14, !14, !14, !16}
!13 = !DIBasicType(name: "int", size: 32, encoding: DW_ATE_signed)
!14 = !DIDerivedType(tag: DW_TAG_pointer_type, baseType: !15, size: 64)
!15 = !DIDerivedType(tag: DW_TAG_const_type, baseType: !13)
!16 = !DIDerivedType(tag: DW_TAG_pointer_type, baseType: !13, size: 64)
!17 = !{!18, !19, !20, !21, !22, !23, !24}
!18 = !DILocalVariable(name: "count", arg: 1, scope: !10, file: !1, line: 4, type: !13)
!19 = !DILocalVariable(name: "value", arg: 2, scope: !10, file: !1, line: 4, type: !14)
!20 = !DILocalVariable(name: "row", arg: 3, scope: !10, file: !1, line: 4, type: !14)
!21 = !DILocalVariable(name: "column", arg: 4, scope: !10, file: !1, line: 4, type: !14)
!22 = !DILocalVariable(name: "x", arg: 5, scope: !10, file: !1, line: 5, type: !14)
!23 = !DILocalVariable(name: "y", arg: 6, scope: !10, file: !1, line: 5, type: !16)
!24 = !DILocalVariable(name: "e", scope: !25, file: !1, line: 6, type: !13)
!25 = distinct !DILexicalBlock(scope: !10, file: !1, line: 6, column: 3)
!26 = !DILocation(line: 0, scope: !10)
!27 = !DILocation(line: 0, scope: !25)
!28 = !DILocation(line: 6, column: 21, scope: !29)
!29 = distinct !DILexicalBlock(scope: !25, file: !1, line: 6, column: 3)
!30 = !DILocation(line: 6, column: 3, scope: !25)
!31 = !DILocation(line: 8, column: 1, scope: !10)
!32 = !DILocation(line: 7, column: 18, scope: !29)
!33 = !{!34, !34, i64 0}
!34 = !{!"int", !35, i64 0}
!35 = !{!"omnipotent char", !36, i64 0}
!36 = !{!"Simple C/C++ TBAA"}
!37 = !DILocation(line: 7, column: 31, scope: !29)
!38 = !DILocation(line: 7, column: 29, scope: !29)
!39 = !DILocation(line: 7, column: 27, scope: !29)
!40 = !DILocation(line: 7, column: 7, scope: !29)
!41 = !DILocation(line: 7, column: 5, scope: !29)
!42 = !DILocation(line: 7, column: 15, scope: !29)
!43 = !DILocation(line: 6, column: 31, scope: !29)
!44 = distinct !{!44, !30, !45, !46, !47}
!45 = !DILocation(line: 7, column: 40, scope: !25)
!46 = !{!"llvm.loop.mustprogress"}
!47 = !{!"llvm.loop.unroll.disable"}
